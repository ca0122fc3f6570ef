//! The first reading of a file: how it spells dates and numbers, and what each column holds.

use std::collections::HashSet;

use anyhow::{Result, bail};

use super::columns::Columns;
use super::options::LoadOptions;
use super::periods::{PeriodSigns, start_of_period};
use super::sheet::Sheet;
use super::units::split_unit;
use crate::answer::error::quote;
use crate::import::sheet::dates::DateOrder;
use crate::import::sheet::numbers::{Marks, is_no_value};

/// A column's distinct values are counted up to this.
const MOST_DISTINCT: usize = 10_000;

/// What a column holds in the whole file. Empty cells and those such as `NA` do not count.
#[derive(Clone, Default)]
pub struct Contents {
    pub filled: usize,
    pub numbers: usize,
    pub integers: usize,
    /// The distinct values of a column of text or of integers.
    pub values: HashSet<String>,
    /// How many integers are one more than the one above.
    pub unit_steps: usize,
    last_integer: Option<i64>,
}

impl Contents {
    fn observe(&mut self, text: &str, is_number: bool) {
        let integer = text.parse::<i64>().ok();
        self.filled += 1;
        self.numbers += usize::from(is_number);
        self.integers += usize::from(integer.is_some());
        let step = std::mem::replace(&mut self.last_integer, integer).zip(integer);
        self.unit_steps +=
            usize::from(step.is_some_and(|(above, own)| above.checked_add(1) == Some(own)));
        let is_counted = !is_number || self.is_whole();
        if is_counted && self.values.len() < MOST_DISTINCT && !self.values.contains(text) {
            self.values.insert(text.to_owned());
        }
    }

    pub fn is_text(&self) -> bool {
        self.filled > 0 && self.numbers == 0
    }

    pub fn is_whole(&self) -> bool {
        self.filled > 0 && self.integers == self.filled
    }

    /// Whether its values come again and again.
    pub fn has_few_values(&self) -> bool {
        self.values.len() < MOST_DISTINCT && self.values.len() * 4 <= self.filled * 3
    }
}

pub struct Survey {
    pub rows: usize,
    pub marks: Marks,
    /// For each column of the file. Only the points and the ignored are looked at.
    pub contents: Vec<Contents>,
}

/// What the dates of a file show of their order.
#[derive(Default)]
struct OrderSigns {
    /// For each order, the first line that proves it.
    proofs: [Option<u64>; 2],
    undecided: Option<(u64, String)>,
}

impl OrderSigns {
    fn observe(&mut self, line: u64, date: &str) {
        if let Some(order) = DateOrder::shown_by(date) {
            self.proofs[order as usize].get_or_insert(line);
        } else if self.undecided.is_none() && DateOrder::matters_to(date) {
            self.undecided = Some((line, date.to_owned()));
        }
    }

    fn order(self) -> Result<DateOrder> {
        match (self.proofs, self.undecided) {
            ([Some(day), Some(month)], _) => bail!(
                "the date on line {day} has its day first, and that on line {month} its month"
            ),
            ([None, Some(_)], _) => Ok(DateOrder::Mdy),
            ([None, None], Some((line, date))) => bail!(
                "line {line}: the date {} is ambiguous, as day/month or month/day; give \
                 --date-order dmy or --date-order mdy",
                quote(&date)
            ),
            _ => Ok(DateOrder::Dmy),
        }
    }
}

/// Also settles how `columns` reads a time.
pub fn survey(sheet: &Sheet, columns: &mut Columns, options: &LoadOptions) -> Result<Survey> {
    let mut records = sheet.records()?;
    let mut found = Survey {
        rows: 0,
        marks: Marks::default(),
        contents: vec![Contents::default(); columns.names.len()],
    };
    let mut signs = OrderSigns::default();
    let mut periods = PeriodSigns::default();
    let time = &columns.time;
    let may_have_periods = sheet
        .first_rows
        .iter()
        .any(|row| start_of_period(&time.text(row)).is_some());
    while let Some((line, fields)) = records.next_good()? {
        found.rows += 1;
        signs.observe(line, &fields[time.columns[0]]);
        if may_have_periods {
            periods.observe(&time.text(&fields));
        }
        for &(column, field) in &columns.fields {
            if columns.table.columns[field].kind.is_numeric() {
                found.marks.observe(split_unit(&fields[column]).0);
            }
        }
        for &column in columns
            .points
            .iter()
            .filter(|&&column| !is_no_value(&fields[column]))
        {
            let is_number = found.marks.observe(split_unit(&fields[column]).0);
            found.contents[column].observe(&fields[column], is_number);
        }
        for &(column, _) in columns
            .ignored
            .iter()
            .filter(|(column, _)| !is_no_value(&fields[*column]))
        {
            let is_number = Marks::default().observe(split_unit(&fields[column]).0);
            found.contents[column].observe(&fields[column], is_number);
        }
    }
    columns.time.has_periods = periods.show_periods(found.rows);
    if options.time_format.is_none() {
        columns.time.date_order = options.date_order.map_or_else(|| signs.order(), Ok)?;
    }
    found.marks = options.decimal.map_or(found.marks, Marks::given);
    Ok(found)
}
