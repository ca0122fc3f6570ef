//! Which clustering column is the time, and in what unit.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};

use super::names;
use super::options::InspectOptions;
use super::sample::{Sample, Sampled};
use crate::store::cassandra::schema::SampledRow;
use crate::table::cell::{Cell, CqlType, Key};
use crate::table::column::{Column, EpochUnit};
use crate::time::{ALL_TIME, DAY, HOUR, MINUTE};

/// Epoch values in these ranges are between 1973 and 5138.
const UNITS: [(EpochUnit, std::ops::Range<i64>); 4] = [
    (EpochUnit::S, 100_000_000..100_000_000_000),
    (EpochUnit::Ms, 100_000_000_000..100_000_000_000_000),
    (EpochUnit::Us, 100_000_000_000_000..100_000_000_000_000_000),
    (EpochUnit::Ns, 100_000_000_000_000_000..i64::MAX),
];

/// A column that holds times.
pub struct Clock {
    /// Its place in the primary key.
    pub at: usize,
    pub unit: EpochUnit,
    /// Whether every sampled value is of that unit.
    is_sure: bool,
    /// The time of each sampled row.
    pub times: Vec<Option<i64>>,
}

impl Clock {
    /// `None` if the column's type or most of its values are no times.
    fn of<'a>(sampled: &'a Sampled, at: usize, given: Option<EpochUnit>) -> Option<Self> {
        let kind = sampled.key[at].kind;
        // The key of a positive double is its bits.
        let stored = |key: Cell<'a>| match key {
            Cell::Int(bits) if kind == CqlType::Double => Cell::Double(f64::from_bits(bits as u64)),
            other => other,
        };
        let values = || sampled.rows.iter().map(|row| stored(row.key[at].cell()));
        let (unit, is_sure) = match (kind, given) {
            _ if !kind.can_be_time() => return None,
            (CqlType::Date, _) => (EpochUnit::Days, true),
            _ if !kind.is_epoch() => (EpochUnit::Ms, true),
            (_, Some(unit)) => (unit, true),
            (_, None) => UNITS.into_iter().find_map(|(unit, range)| {
                let integers = values().filter_map(|value| {
                    value
                        .integer()
                        .or(value.number().map(|number| number as i64))
                });
                let fitting = integers.filter(|value| range.contains(value)).count();
                (fitting * 2 >= sampled.rows.len()).then_some((unit, fitting == sampled.rows.len()))
            })?,
        };
        let times: Vec<Option<i64>> = values().map(|value| unit.to_millis(value)).collect();
        // Years, days of the month and counters all read as the first months of 1970.
        let is_believable =
            !kind.is_epoch() || times.iter().flatten().any(|&time| time > 365 * DAY);
        (is_believable && (kind != CqlType::Double || matches!(unit, EpochUnit::S | EpochUnit::Ms)))
            .then_some(Self {
                at,
                unit,
                is_sure,
                times,
            })
    }

    /// Whether it is only a bucket or a key of the rows that a later column gives the time of.
    fn gives_way_to(&self, later: &Self, column: &Column) -> bool {
        let pairs: BTreeSet<(i64, i64)> = self
            .times
            .iter()
            .zip(&later.times)
            .filter_map(|(own, other)| own.zip(*other))
            .collect();
        let own: BTreeSet<i64> = pairs.iter().map(|&(own, _)| own).collect();
        let are_whole = |width: i64| own.iter().all(|time| time % width == 0);
        let is_bucket = column.kind == CqlType::Date
            || (names::suggests_bucket(&column.name) && are_whole(MINUTE))
            || (are_whole(HOUR / 4)
                && own.len() < pairs.len()
                && !names::suggests_instant(&column.name));
        let is_unrelated = column.kind != CqlType::Timestamp
            && !names::suggests_instant(&column.name)
            && pairs
                .iter()
                .any(|(own, other)| own.abs_diff(*other) > DAY.unsigned_abs());
        is_bucket || is_unrelated
    }
}

pub fn infer(sampled: &Sampled, options: &InspectOptions) -> Result<Clock> {
    let clustering = sampled.partition_key_len..sampled.key.len();
    let name = |at: usize| &sampled.key[at].name;
    let listed: Vec<String> = sampled.key[clustering.clone()]
        .iter()
        .map(|column| format!("{} {}", column.name, column.kind))
        .collect();
    let mut clocks: Vec<Clock> = clustering
        .filter(|&at| {
            options
                .time_column
                .as_ref()
                .is_none_or(|given| given == name(at))
        })
        .filter_map(|at| Clock::of(sampled, at, options.time_unit))
        .collect();
    while let [first, later, ..] = &clocks[..]
        && first.gives_way_to(later, &sampled.key[first.at])
    {
        clocks.remove(0);
    }
    let parts_after = |at: usize| {
        (at..sampled.key.len())
            .map(name)
            .filter(|name| names::period(name).is_some())
            .collect::<Vec<_>>()
    };
    let clock = clocks.into_iter().next();
    let is_in_parts = match &clock {
        Some(clock) => clock.unit == EpochUnit::Days && !parts_after(clock.at + 1).is_empty(),
        None => options.time_column.is_none() && !parts_after(sampled.partition_key_len).is_empty(),
    };
    if is_in_parts {
        bail!(
            "the time is kept in parts, {:?}, and no one clustering column holds it whole. Such a \
             table cannot be served; one with a timestamp as a clustering column can",
            parts_after(0)
        );
    }
    let clock = clock.with_context(|| {
        let subject = options
            .time_column
            .as_ref()
            .map_or("no clustering column is".to_owned(), |given| {
                format!("--time-column {given:?} is no clustering column that is")
            });
        format!(
            "{subject} a timestamp, a timeuuid, a date or an epoch number; the table is \
                 clustered by {listed:?}"
        )
    })?;
    ensure!(
        clock.is_sure,
        "the values of {:?} are not all epoch times of one unit; most suggest --time-unit {}",
        name(clock.at),
        format!("{:?}", clock.unit).to_lowercase()
    );
    Ok(clock)
}

impl Sampled {
    pub fn samples(&self, clock: &Clock) -> Vec<Sample> {
        let mut groups: BTreeMap<&[Key], Vec<i64>> = BTreeMap::new();
        for (row, time) in self.timed_rows(clock) {
            groups.entry(&row.key[..clock.at]).or_default().push(time);
        }
        let sample = |(key, times): (&[Key], Vec<i64>)| Sample {
            key: key.to_vec(),
            times: times
                .iter()
                .min()
                .into_iter()
                .chain(times.iter().max())
                .copied()
                .collect(),
            rows: times.len(),
        };
        groups.into_iter().map(sample).collect()
    }
}

impl Sampled {
    /// Each row whose time can be served, with that time.
    pub fn timed_rows<'a>(
        &'a self,
        clock: &'a Clock,
    ) -> impl Iterator<Item = (&'a SampledRow, i64)> {
        let rows = self.rows.iter().zip(&clock.times);
        rows.filter_map(|(row, time)| Some((row, time.filter(|&time| ALL_TIME.contains(time))?)))
    }
}
