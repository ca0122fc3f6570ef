//! Finds a column that would be dropped, or taken for a measurement, although it says whose
//! reading each row is. Loading without it would merge several series into one.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use anyhow::{Result, bail};

use super::cells::{is_date, is_time_of_day};
use super::columns::Columns;
use super::names::{self, column_flag, fold};
use super::options::Kind;
use super::sheet::Sheet;
use super::survey::Survey;
use super::units::is_unit;
use crate::answer::error::quote;
use crate::time::text::Written;

/// Rows are remembered, to find others of their time, up to this many cells.
const MOST_REMEMBERED_CELLS: usize = 200_000;
/// In a file this short, even a series' name may come only once.
const FEW_ROWS: usize = 4;

/// A column that differs between the rows of one series.
#[derive(Clone, Copy)]
struct Suspect {
    column: usize,
    /// Whether rows that share a time often differ in it, so that most would be lost without it.
    parts_rows: bool,
    /// Whether it does so in every pair of such rows.
    parts_all: bool,
}

struct Evidence<'a> {
    sheet: &'a Sheet,
    survey: &'a Survey,
}

impl Evidence<'_> {
    fn candidates(&self, columns: &Columns) -> Vec<usize> {
        let measured = columns
            .points
            .iter()
            .copied()
            .filter(|&column| columns.points.len() > 1 && !columns.is_renamed[column]);
        let dropped = columns
            .ignored
            .iter()
            .map(|&(column, _)| column)
            .filter(|&column| !columns.names[column].is_empty());
        let may_name = |&column: &usize| {
            let contents = &self.survey.contents[column];
            let is_time = self
                .sheet
                .mostly(column, |text| is_date(text) || is_time_of_day(text));
            let is_label =
                contents.is_text() || contents.is_whole() || contents.numbers < contents.filled;
            let has_few = contents.has_few_values() || self.survey.rows <= FEW_ROWS;
            is_label && !is_time && contents.values.len() > 1 && (has_few || contents.is_text())
        };
        dropped
            .chain(measured.filter(|&column| self.survey.contents[column].is_whole()))
            .filter(may_name)
            .collect()
    }

    /// Reads the file to see which candidates differ within a series, and within one of its times.
    fn varying(&self, columns: &Columns) -> Result<Vec<Suspect>> {
        let candidates = self.candidates(columns);
        let hasher = RandomState::new();
        let mut by_series: HashMap<u64, Vec<u64>> = HashMap::new();
        let mut by_time: HashMap<(u64, i64), Vec<u64>> = HashMap::new();
        let mut varies = vec![false; candidates.len()];
        let mut clashes = vec![0; candidates.len()];
        let mut repeats = 0;
        let mut records = self.sheet.records()?;
        while !candidates.is_empty()
            && let Some((_, fields)) = records.next_good()?
        {
            let Ok(Written::Once(time)) = columns.time.read(&columns.time.text(&fields)) else {
                continue;
            };
            let series = hasher.hash_one(columns.series_text(&fields));
            let cells: Vec<u64> = candidates
                .iter()
                .map(|&column| hasher.hash_one(&fields[column]))
                .collect();
            let first = by_series.entry(series).or_insert_with(|| cells.clone());
            (0..cells.len()).for_each(|at| varies[at] |= first[at] != cells[at]);
            if let Some(first) = by_time.get(&(series, time)) {
                repeats += usize::from(*first != cells);
                (0..cells.len()).for_each(|at| clashes[at] += usize::from(first[at] != cells[at]));
            } else if by_time.len() * cells.len() < MOST_REMEMBERED_CELLS {
                by_time.insert((series, time), cells);
            }
        }
        let suspect = |at: usize| Suspect {
            column: candidates[at],
            parts_rows: clashes[at] * 3 >= by_time.len(),
            parts_all: clashes[at] == repeats,
        };
        Ok((0..candidates.len())
            .filter(|&at| varies[at])
            .map(suspect)
            .collect())
    }

    fn holds_units(&self, column: usize) -> bool {
        let values = &self.survey.contents[column].values;
        // Rooms and phases go by single letters too.
        values.iter().all(|text| is_unit(text)) && values.iter().any(|text| text.len() > 1)
    }

    fn holds_remarks(&self, column: usize) -> bool {
        let contents = &self.survey.contents[column];
        names::says_remark(&self.sheet.header[column])
            || contents
                .values
                .iter()
                .any(|text| names::is_status_word(text))
            || contents.filled * 10 < self.survey.rows * 9
    }

    fn may_split(&self, suspect: Suspect, columns: &Columns) -> bool {
        let Suspect {
            column,
            parts_rows,
            parts_all,
        } = suspect;
        let (name, contents) = (&self.sheet.header[column], &self.survey.contents[column]);
        let recurs = contents.has_few_values();
        if !contents.is_whole() {
            let has_few = recurs || self.survey.rows <= FEW_ROWS;
            return parts_rows || (has_few && !self.holds_remarks(column));
        }
        let time = columns.time.columns[0];
        let leads = column < time && columns.points.iter().any(|&point| point > time);
        (recurs && (names::says_id(name) || leads))
            || (parts_rows && (names::may_be_id(name) || (recurs && parts_all)))
    }

    /// The likeliest first.
    fn suspects(&self, columns: &Columns) -> Result<Vec<Suspect>> {
        let mut suspects = self.varying(columns)?;
        suspects.retain(|&suspect| self.may_split(suspect, columns));
        suspects.sort_by_key(
            |&Suspect {
                 column, parts_all, ..
             }| {
                let is_name = !self.survey.contents[column].is_whole() && !self.holds_units(column);
                (
                    Reverse((
                        is_name,
                        parts_all,
                        names::may_be_id(&self.sheet.header[column]),
                    )),
                    column,
                )
            },
        );
        Ok(suspects)
    }

    /// Whether the column can be nothing but the points' names.
    fn surely_names(
        &self,
        Suspect {
            column, parts_rows, ..
        }: Suspect,
        columns: &Columns,
    ) -> bool {
        let contents = &self.survey.contents[column];
        let is_id_of_one_value = names::says_id(&self.sheet.header[column])
            && matches!(columns.points[..], [value] if column < value);
        columns.kind == Kind::Readings
            && !columns.has_point_column()
            && contents.is_text()
            && !self.holds_units(column)
            && !self.holds_remarks(column)
            && (is_id_of_one_value || (parts_rows && contents.has_few_values()))
    }

    /// The flags that add a column of hours to a column of dates, if that is what parts the rows.
    fn hour_flags(&self, suspect: Suspect, columns: &Columns) -> Option<String> {
        let values = &self.survey.contents[suspect.column].values;
        let header = &self.sheet.header;
        let [date] = columns.time.columns[..] else {
            return None;
        };
        let are_hours = values
            .iter()
            .all(|value| value.parse::<u8>().is_ok_and(|hour| hour <= 24));
        let has_only_dates = self.sheet.mostly(date, |text| !text.contains(':'));
        (are_hours
            && has_only_dates
            && suspect.parts_rows
            && !names::may_be_id(&header[suspect.column]))
        .then(|| {
            format!(
                "{} {}",
                column_flag(header, date, "ts"),
                column_flag(header, suspect.column, "ts")
            )
        })
    }
}

/// The id column of a file of one series whose readings are only called `state`.
fn lone_name(columns: &Columns, survey: &Survey) -> Option<usize> {
    let is_nameless = matches!(columns.points[..], [value] if fold(&columns.names[value]) == "state" && !columns.is_renamed[value]);
    let mut dropped = columns.ignored.iter().map(|&(column, _)| column);
    let is_id = |&column: &usize| {
        names::says_id(&columns.names[column]) && survey.contents[column].values.len() == 1
    };
    dropped
        .find(is_id)
        .filter(|_| is_nameless && !columns.has_point_column())
}

/// Lets a column name the points where that is sure, and refuses the file where it is in doubt.
pub fn settle(sheet: &Sheet, columns: &mut Columns, survey: &Survey) -> Result<()> {
    // A vehicle's route or driver changes without making it another vehicle.
    if columns.kind == Kind::Events && !columns.keys[0].columns.is_empty() {
        return Ok(());
    }
    let evidence = Evidence { sheet, survey };
    let suspects = evidence.suspects(columns)?;
    let Some(&first) = suspects.first() else {
        lone_name(columns, survey)
            .into_iter()
            .for_each(|column| columns.name_series_by(column));
        return Ok(());
    };
    let mut named = columns.clone();
    let mut next = Some(first);
    while let Some(suspect) = next {
        named.name_series_by(suspect.column);
        next = evidence.suspects(&named)?.first().copied();
    }
    let namers = named.keys.last().map_or(&[][..], |key| &key.columns);
    if namers.len() == 1 && evidence.surely_names(first, columns) {
        *columns = named;
        return Ok(());
    }
    let header = &sheet.header;
    let name = quote(&header[first.column]);
    if let Some(flags) = evidence.hour_flags(first, columns) {
        bail!("rows of one date differ in {name}; if it is the hour, give {flags}");
    }
    let key = columns.table.keys.last().map_or("", |key| &key.name);
    let as_key: Vec<String> = namers
        .iter()
        .map(|&column| column_flag(header, column, key))
        .collect();
    let in_place = if columns.kind == Kind::Events {
        " in place of --device"
    } else {
        ""
    };
    let remedy = format!("{}{in_place}", as_key.join(" "));
    if first.parts_rows {
        bail!("rows of one time differ in {name}, so it seems to name the series; give {remedy}");
    }
    let keep_or_drop = |suspect: &Suspect| {
        let is_measured = columns.points.contains(&suspect.column);
        column_flag(
            header,
            suspect.column,
            &if is_measured {
                fold(&header[suspect.column])
            } else {
                String::new()
            },
        )
    };
    bail!(
        "{name} has a few values that may each be a series of their own. If so, give {remedy}; if \
         not, give {}",
        suspects
            .iter()
            .map(keep_or_drop)
            .collect::<Vec<_>>()
            .join(" ")
    )
}
