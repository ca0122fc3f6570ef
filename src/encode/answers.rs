//! The long lists of JSON answers. They are written by hand, since they are most of a request's
//! work.

use super::json::{JsonArray, member_name, write_value};
use super::number_rows::NumberRows;
use crate::table::cell::{Cell, CqlType};
use crate::table::rows::{Layout, Rows, SeriesRows};
use crate::time::rfc3339::TimeWriter;

const USUAL_TIME_BYTES: usize = 32;
const USUAL_VALUE_BYTES: usize = 10;

/// Writes rows as objects. Whatever rows have in common is encoded once.
pub struct JsonRows<'a> {
    layout: &'a Layout,
    /// The text `,"name":` for each field.
    members: Vec<Vec<u8>>,
}

impl<'a> JsonRows<'a> {
    pub fn new(layout: &'a Layout) -> Self {
        let members = layout
            .fields
            .iter()
            .map(|field| [b",".to_vec(), member_name(&field.name)].concat());
        Self {
            layout,
            members: members.collect(),
        }
    }

    pub fn append(&self, array: &mut JsonArray, rows: &Rows) {
        if !rows.picks.is_empty() {
            self.append_separated(array.next_item(), rows, b',');
        }
    }

    /// Appends each row on a line of its own.
    pub fn append_lines(&self, out: &mut Vec<u8>, rows: &Rows) {
        if !rows.picks.is_empty() {
            self.append_separated(out, rows, b'\n');
            out.push(b'\n');
        }
    }

    fn append_separated(&self, out: &mut Vec<u8>, rows: &Rows, separator: u8) {
        let openings = self.openings(&rows.parts);
        out.reserve(self.likely_bytes(rows, &openings));
        if let Some(numbers) = NumberRows::new(rows, &self.layout.fields, &openings, &self.members)
        {
            return numbers.append(out, separator);
        }
        let mut times = TimeWriter::default();
        for (index, &(part, row)) in rows.picks.iter().enumerate() {
            if index > 0 {
                out.push(separator);
            }
            let part = part as usize;
            self.write_open_row(
                out,
                &openings[part],
                &rows.parts[part],
                row as usize,
                &mut times,
            );
            out.push(b'}');
        }
    }

    /// Writes the first row without its closing brace, so that more members can follow.
    pub fn open_first_row(&self, out: &mut Vec<u8>, part: &SeriesRows) {
        self.write_open_row(
            out,
            &self.opening(part),
            part,
            0,
            &mut TimeWriter::default(),
        );
    }

    fn likely_bytes(&self, rows: &Rows, openings: &[Vec<u8>]) -> usize {
        let fields: usize = self
            .members
            .iter()
            .map(|name| name.len() + USUAL_VALUE_BYTES)
            .sum();
        rows.picks.len() * (openings.first().map_or(0, Vec::len) + USUAL_TIME_BYTES + fields)
    }

    fn openings(&self, parts: &[SeriesRows]) -> Vec<Vec<u8>> {
        parts.iter().map(|part| self.opening(part)).collect()
    }

    /// The text of a series' rows up to the first digit of their time.
    fn opening(&self, part: &SeriesRows) -> Vec<u8> {
        let mut text = b"{".to_vec();
        for (index, name, kind) in &self.layout.keys {
            text.extend(member_name(name));
            write_value(&mut text, part.key.keys[*index].cell(), *kind);
            text.push(b',');
        }
        text.extend(member_name(&self.layout.time));
        text.push(b'"');
        text
    }

    /// Writes a row without its closing brace.
    #[inline(always)]
    fn write_open_row(
        &self,
        out: &mut Vec<u8>,
        opening: &[u8],
        part: &SeriesRows,
        row: usize,
        times: &mut TimeWriter,
    ) {
        out.extend_from_slice(opening);
        times.append(out, part.batch.times()[row]);
        out.push(b'"');
        for (field, name) in self.layout.fields.iter().zip(&self.members) {
            out.extend_from_slice(name);
            write_value(out, field.cell(&part.batch, row), field.kind);
        }
    }
}

#[inline(always)]
pub fn write_staleness(out: &mut Vec<u8>, is_stale: Option<bool>) {
    if let Some(is_stale) = is_stale {
        out.extend_from_slice(b",\"stale\":");
        write_value(out, Cell::Bool(is_stale), CqlType::Boolean);
    }
}

pub fn write_text_member(out: &mut Vec<u8>, name: &str, text: Option<&str>) {
    if let Some(text) = text {
        out.push(b',');
        out.extend(member_name(name));
        write_value(out, Cell::Text(text), CqlType::Text);
    }
}

#[cfg(test)]
mod tests {
    use chrono::{DateTime, SecondsFormat};
    use proptest::collection::vec;
    use proptest::option;
    use proptest::prelude::*;

    use super::*;
    use crate::table::column::Field;
    use crate::table::key::SeriesKey;
    use crate::testing::{daily_table, seeded};
    use crate::time::{ALL_TIME, Order};

    proptest! {
        #![proptest_config(seeded())]

        /// A short key takes the quicker way, and a long one the other.
        #[test]
        fn rows_are_written_as_serde_writes_them(
            key in "[a-z\"é]{0,90}",
            cells in vec((ALL_TIME.from..ALL_TIME.to, any::<f64>(), option::of(any::<i64>()), -2..12i64), 0..70),
        ) {
            let table = daily_table("unused");
            let fields: Vec<Field> = table.all_fields().collect();
            let mut batch = table.builder(0);
            let mut expected = String::new();
            for &(time, value, seq, flags) in &cells {
                batch.push(time, [seq.map_or(Cell::Null, Cell::Int), Cell::Double(value), Cell::Int(flags)]);
                let time = DateTime::from_timestamp_millis(time).unwrap().to_rfc3339_opts(SecondsFormat::Millis, true);
                let [key, seq, value] = [serde_json::json!(key), seq.into(), value.into()];
                expected += &format!(r#"{{"id":{key},"ts":"{time}","seq":{seq},"value":{value},"flags":{flags}}}"#);
                expected.push('\n');
            }
            let rows = Rows {
                parts: vec![SeriesRows { key: SeriesKey::of_texts([&key]), shard: 0, batch: batch.finish(Order::Asc) }],
                picks: (0..cells.len() as u32).map(|row| (0, row)).collect(),
            };
            let mut text = Vec::new();
            JsonRows::new(&Layout::of(&table, 0, &fields)).append_lines(&mut text, &rows);
            prop_assert_eq!(String::from_utf8(text).unwrap(), expected);
        }
    }
}
