//! A seal: the raw rows of a closed day, or of a part of one, as compressed columns in one blob.
//! `docs/internals/formats.md` has its layout.
//!
//! Each seal stands alone, so a day that is half written serves as far as it goes.

mod columns;
pub mod cutting;
mod numbers;

use bytes::{Buf, BufMut};

use self::columns::{compress, decompress, only_value};
use self::cutting::{CELL_BYTES, Stretch};
use self::numbers::{put_integers, put_part, skip, take_integers, take_part};
use super::holes::holes_in_times;
use crate::table::Table;
use crate::table::batch::{Batch, BatchBuilder, Values};
use crate::table::cell::Cell;
use crate::table::column::Field;
use crate::time::{ALL_TIME, DAY, Order, TimeRange, floor_to, union};

const VERSION: u8 = 1;
/// No seal is larger before compression. Only a huge row, or very many of one instant, would be.
const MOST_BYTES: usize = 1_000_000;
/// One more read costs about as much as this many rows, so holes that are closer are joined.
const ROWS_OF_A_READ: usize = 200;
/// Stands in the place of a column, for a hole in the rows themselves.
const EVERY_COLUMN: u16 = u16::MAX;

/// What a seal says of itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Label {
    /// It lies within one UTC day.
    pub range: TimeRange,
    /// The fingerprint of the table's description.
    pub made_with: i64,
    /// Of its rows.
    pub digest: u64,
    /// It must not serve from this time on, since a raw cell may then have expired.
    pub expires: i64,
}

pub struct Seal {
    pub label: Label,
    pub row_count: usize,
    /// Each with the column that lacks readings there.
    holes: Vec<(u16, TimeRange)>,
    /// The times, and then each column.
    parts: Vec<u8>,
}

/// `None` if the rows are too large for a seal.
pub fn seal(table: &Table, label: Label, Stretch { rows, bytes, .. }: &Stretch) -> Option<Vec<u8>> {
    if *bytes > MOST_BYTES {
        return None;
    }
    let offset = |time: i64| (time - label.range.from) as u32;
    let holes = holes_of(table, rows, label.range);
    let mut body = Vec::new();
    body.put_i64_le(label.range.from);
    body.put_u32_le(offset(label.range.to));
    body.put_i32_le(label.made_with.try_into().ok()?);
    body.put_u64_le(label.digest);
    body.put_i64_le(label.expires);
    body.put_u32_le(rows.len().try_into().ok()?);
    body.put_u32_le(holes.len().try_into().ok()?);
    for (column, hole) in holes {
        body.put_u16_le(column);
        body.put_u32_le(offset(hole.from));
        body.put_u32_le(offset(hole.to));
    }
    put_integers(&mut body, rows.times())?;
    for (index, column) in table.columns.iter().enumerate() {
        put_part(&mut body, &compress(rows, index, column.kind)?)?;
    }
    Some([&[VERSION][..], &crc32fast::hash(&body).to_le_bytes(), &body].concat())
}

/// The holes of the rows, and those of each field that only some of them have.
fn holes_of(table: &Table, rows: &Batch, range: TimeRange) -> Vec<(u16, TimeRange)> {
    let rows_before = |time: i64| rows.times().partition_point(|&other| other < time);
    // In a long bucket, holes that reach the ends of their days then share a read.
    let to_near_ends = |hole: TimeRange| {
        TimeRange::new(
            if rows_before(hole.from) < ROWS_OF_A_READ / 2 {
                range.from
            } else {
                hole.from
            },
            if rows.len() - rows_before(hole.to) < ROWS_OF_A_READ / 2 {
                range.to
            } else {
                hole.to
            },
        )
    };
    let of_column = |column: u16, times: &[i64]| {
        let holes = holes_in_times(times, range);
        let near = holes.chunk_by(|a, b| rows_before(b.from) - rows_before(a.to) < ROWS_OF_A_READ);
        Vec::from_iter(near.map(|near| (column, to_near_ends(near[0].hull(near[near.len() - 1])))))
    };
    let mut holes = of_column(EVERY_COLUMN, rows.times());
    for field in table.all_fields() {
        let readings = (0..rows.len()).filter(|&row| field.cell(rows, row) != Cell::Null);
        let times = Vec::from_iter(readings.map(|row| rows.times()[row]));
        if times.len() < rows.len() {
            holes.extend(of_column(field.column as u16, &times));
        }
    }
    holes
}

impl Seal {
    /// `None` if it is damaged, or of an unknown version.
    pub fn from_bytes(mut bytes: &[u8]) -> Option<Self> {
        let unread = &mut bytes;
        if unread.try_get_u8().ok()? != VERSION
            || unread.try_get_u32_le().ok()? != crc32fast::hash(unread)
        {
            return None;
        }
        let from = unread
            .try_get_i64_le()
            .ok()
            .filter(|&from| ALL_TIME.contains(from))?;
        let time = |unread: &mut &[u8]| Some(from + i64::from(unread.try_get_u32_le().ok()?));
        let label = Label {
            range: TimeRange::new(from, time(unread)?),
            made_with: unread.try_get_i32_le().ok()?.into(),
            digest: unread.try_get_u64_le().ok()?,
            expires: unread.try_get_i64_le().ok()?,
        };
        let row_count = unread.try_get_u32_le().ok()? as usize;
        let hole_count = unread.try_get_u32_le().ok()?;
        let hole = |_| {
            let column = unread.try_get_u16_le().ok()?;
            let hole = TimeRange::new(time(unread)?, time(unread)?);
            (!hole.is_empty() && label.range.covers(hole)).then_some((column, hole))
        };
        let holes = (0..hole_count).map(hole).collect::<Option<_>>()?;
        let is_within_a_day =
            !label.range.is_empty() && label.range.to <= floor_to(from, DAY) + DAY;
        (is_within_a_day && row_count <= MOST_BYTES / CELL_BYTES).then(|| Self {
            label,
            row_count,
            holes,
            parts: unread.to_vec(),
        })
    }

    /// Where the raw table may have gained rows, or readings of these fields. They ascend.
    pub fn holes(&self, fields: &[Field]) -> Vec<TimeRange> {
        let matters = |column: u16| {
            column == EVERY_COLUMN
                || fields
                    .iter()
                    .any(|field| field.column == usize::from(column))
        };
        union(
            self.holes
                .iter()
                .filter(|(column, _)| matters(*column))
                .map(|&(_, hole)| hole),
        )
    }

    /// The value of a column of integers, if it has no other but null.
    pub fn only_value(&self, column: usize) -> Option<i64> {
        let mut unread = &self.parts[..];
        (0..=column).try_for_each(|_| skip(&mut unread))?;
        only_value(take_part(&mut unread)?)
    }

    /// Its rows, with only the wanted columns read. `None` if it does not hold what it says.
    pub fn rows(&self, table: &Table, wanted: &[usize]) -> Option<Batch> {
        if self.row_count > MOST_BYTES / (CELL_BYTES * (1 + table.columns.len())) {
            return None;
        }
        let mut unread = &self.parts[..];
        let times: Vec<i64> = take_integers(&mut unread, self.row_count)?;
        let range = self.label.range;
        if !range.contains(*times.first()?) || !range.contains(*times.last()?) || !times.is_sorted()
        {
            return None;
        }
        let mut columns = Vec::with_capacity(table.columns.len());
        for (index, column) in table.columns.iter().enumerate() {
            let part = take_part(&mut unread)?;
            columns.push(match wanted.contains(&index) {
                true => decompress(part, column.kind, self.row_count, MOST_BYTES)?,
                false => Values::Unread,
            });
        }
        Some(BatchBuilder { times, columns }.finish(Order::Asc))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    use proptest::prelude::*;

    use super::cutting::Cutter;
    use crate::table::cell::CqlType;
    use crate::table::column::Column;
    use crate::testing::{OCTOBER, daily_table, seeded};
    use crate::time::{MINUTE, SECOND};

    fn table_of(kinds: &[CqlType]) -> Table {
        let columns = kinds.iter().map(|&kind| Column::new("c", kind)).collect();
        Table {
            columns,
            ties: 0,
            ..(*daily_table("any")).clone()
        }
    }

    fn stretches(table: &Table, rows: &Batch, page_rows: usize) -> Vec<Stretch> {
        let mut cutter = Cutter::new(table.columns.len());
        let pages = (0..rows.len())
            .step_by(page_rows)
            .map(|first| rows.slice(first..rows.len().min(first + page_rows)));
        let mut stretches = Vec::from_iter(pages.flat_map(|page| cutter.add(&page)));
        stretches.extend(cutter.finish());
        stretches
    }

    fn sealed(table: &Table, stretch: &Stretch) -> Vec<u8> {
        seal(
            table,
            Label {
                range: stretch.range,
                made_with: -7,
                digest: 1,
                expires: 2,
            },
            stretch,
        )
        .unwrap()
    }

    /// Debug text tells a negative zero from a plain one.
    fn texts(rows: &Batch) -> Vec<String> {
        (0..rows.len())
            .map(|row| {
                format!(
                    "{} {:?}",
                    rows.times()[row],
                    Vec::from_iter(rows.cells(row))
                )
            })
            .collect()
    }

    fn doubles() -> impl Strategy<Value = Vec<f64>> {
        let of = |values: BoxedStrategy<f64>| prop::collection::vec(values, 40);
        prop_oneof![
            of(any::<f64>().boxed()),
            of((-99_999..99_999)
                .prop_map(|cents| f64::from(cents) / 100.0)
                .boxed()),
            of(prop_oneof![Just(-0.0), Just(0.0), Just(3e9), Just(f64::INFINITY)].boxed())
        ]
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn every_type_comes_back_exactly(
            pauses in prop_oneof![Just(vec![MINUTE; 40]), prop::collection::vec(prop_oneof![Just(0), 0..DAY / 4], 1..40)],
            doubles in doubles(),
            integers in prop_oneof![Just(vec![5; 40]), prop::collection::vec(any::<i64>(), 40)],
            words in prop::collection::vec(".{0,5}", 40),
            nulls in prop_oneof![Just(0), Just(u64::MAX), any::<u64>()],
        ) {
            let table = table_of(&[CqlType::Double, CqlType::Float, CqlType::Bigint, CqlType::Boolean, CqlType::Uuid, CqlType::Text, CqlType::Decimal]);
            let (mut rows, mut time) = (table.builder(0), OCTOBER);
            for (row, pause) in pauses.iter().enumerate() {
                let (number, integer) = (doubles[row], integers[row]);
                let id = uuid::Uuid::from_u64_pair(integer as u64, number.to_bits());
                let cells = [Cell::Double(number), Cell::Float(number as f32), Cell::Int(integer), Cell::Bool(integer > 0), Cell::Uuid(id), Cell::Text(&words[row]), Cell::Digits("1.50")];
                let is_null = |column: usize| nulls >> (row + column) & 1 == 1;
                time += pause;
                rows.push(time, cells.into_iter().enumerate().map(|(column, cell)| if is_null(column) { Cell::Null } else { cell }));
            }
            let rows = rows.finish(Order::Asc);
            let every_column = Vec::from_iter(0..table.columns.len());
            let back = |stretch: &Stretch| Seal::from_bytes(&sealed(&table, stretch)).unwrap().rows(&table, &every_column).unwrap();
            let back = Vec::from_iter(stretches(&table, &rows, 7).iter().flat_map(|stretch| texts(&back(stretch))));
            prop_assert_eq!(back, texts(&rows));
        }
    }

    /// A day of noisy readings to two decimals, each with its quality, and `per_instant` at a time.
    fn noisy_day(interval: i64, per_instant: usize) -> (Table, Batch) {
        let table = table_of(&[CqlType::Double, CqlType::Tinyint]);
        let (mut rows, mut random) = (table.builder(0), fastrand::Rng::with_seed(1));
        for time in (OCTOBER..OCTOBER + DAY).step_by(interval as usize) {
            let time = time + random.i64(0..200);
            for _ in 0..per_instant {
                rows.push(
                    time,
                    [
                        Cell::Double(f64::from(random.i32(60_000..64_000)) / 100.0),
                        Cell::Int((random.u8(..) == 0).into()),
                    ],
                );
            }
        }
        (table, rows.finish(Order::Asc))
    }

    #[test]
    fn a_noisy_reading_with_an_unpunctual_time_takes_under_four_bytes() {
        let (table, rows) = noisy_day(MINUTE, 1);
        assert!(sealed(&table, &stretches(&table, &rows, 500)[0]).len() < 4 * 1_440);
    }

    #[test]
    fn a_full_day_is_tiled_alike_however_it_is_paged_and_never_within_an_instant() {
        let (table, rows) = noisy_day(20 * SECOND, 7);
        let ranges = |page_rows| {
            Vec::from_iter(
                stretches(&table, &rows, page_rows)
                    .iter()
                    .map(|stretch| stretch.range),
            )
        };
        let whole = stretches(&table, &rows, usize::MAX / 2);
        assert!(
            whole.len() > 2
                && whole
                    .iter()
                    .all(|stretch| stretch.rows.len() == rows.within(stretch.range).len())
        );
        assert_eq!(
            crate::time::join_ranges(ranges(100)),
            [TimeRange::new(OCTOBER, OCTOBER + DAY)]
        );
        assert_eq!(ranges(100), ranges(4_999));
    }

    #[test]
    fn a_field_has_holes_of_its_own_where_the_rows_go_on_without_it() {
        let table = table_of(&[CqlType::Double, CqlType::Double]);
        let mut rows = table.builder(0);
        for minute in 0..1_440 {
            rows.push(
                OCTOBER + minute * MINUTE,
                [
                    Cell::Double(1.0),
                    if (600..700).contains(&minute) {
                        Cell::Null
                    } else {
                        Cell::Double(2.0)
                    },
                ],
            );
        }
        let seal = Seal::from_bytes(&sealed(
            &table,
            &stretches(&table, &rows.finish(Order::Asc), 500)[0],
        ))
        .unwrap();
        assert_eq!(seal.holes(&[table.field(0)]), []);
        assert_eq!(
            seal.holes(&[table.field(1)]),
            [TimeRange::new(
                OCTOBER + 599 * MINUTE + 1,
                OCTOBER + 700 * MINUTE
            )]
        );
    }

    #[test]
    fn a_forged_seal_with_a_right_checksum_causes_no_panic() {
        let (table, rows) = noisy_day(20 * MINUTE, 1);
        let sound = sealed(&table, &stretches(&table, &rows, 500)[0]);
        let mut refused = 0;
        for (place, byte) in
            (5..sound.len()).flat_map(|place| [0, 0x7f, 0xff].map(|byte| (place, byte)))
        {
            let mut forged = sound.clone();
            forged[place] = byte;
            let checksum = crc32fast::hash(&forged[5..]);
            forged[1..5].copy_from_slice(&checksum.to_le_bytes());
            refused += usize::from(
                Seal::from_bytes(&forged)
                    .and_then(|seal| seal.rows(&table, &[0, 1]))
                    .is_none(),
            );
        }
        assert!(refused > 0);
    }
}
