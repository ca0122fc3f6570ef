//! The windows of lines as the records of a file.

use std::collections::HashMap;
use std::sync::Arc;

use super::columns::Named;
use super::compare::Comparison;
use super::question::AggregatesQuestion;
use crate::catalog::series::Series;
use crate::encode::records::{Columns, Records};
use crate::engine::line::{Figures, Line, LineBlock};
use crate::series::windows::statistic::Statistic;
use crate::table::cell::{Cell, CqlType};
use crate::table::column::Field;
use crate::time::cycle::Cycle;
use crate::time::grid::Grid;
use crate::time::period::Period;
use crate::time::rfc3339::Time;
use crate::time::zone::offset;
use crate::time::{DAY, SECOND};

const DAY_NAMES: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];

#[derive(Clone, Copy)]
enum Content {
    Name,
    Start,
    Slot,
    SlotName,
    Statistic(usize),
    /// By the places of the comparison and of the statistic.
    Compared(usize, usize),
    ComparedStatus(usize),
    Members,
    MembersTotal,
    MembersMeasured,
    Period,
    Status,
    Title,
    /// By its place among `LineLayout::with_units`.
    Unit(usize),
}

/// A file has `name`, `ts` or `slot`, the statistics, and then whatever its stages add.
pub struct LineLayout {
    pub columns: Columns,
    contents: Vec<Content>,
    pub(super) question: AggregatesQuestion,
    /// The statistics that have a column for their unit.
    with_units: Vec<Statistic>,
    cycle: Option<Cycle>,
}

impl LineLayout {
    /// `names` are those of the question's statistics.
    pub fn new(
        question: &AggregatesQuestion,
        names: &[Named],
        fields: &[Field],
        has_statuses: bool,
    ) -> Self {
        let of_place = |Named { name, columns }: &Named, place: usize| {
            if columns.len() == 1 {
                name.clone()
            } else {
                format!("{name}[{place}]")
            }
        };
        let names =
            Vec::from_iter(names.iter().flat_map(|named| {
                (0..named.columns.len()).map(move |place| of_place(named, place))
            }));
        let stages = &question.stages;
        let are_floats = fields.iter().all(|field| field.kind == CqlType::Float);
        let widest = if are_floats {
            CqlType::Float
        } else if question.gives_text(fields) {
            CqlType::Text
        } else {
            CqlType::Double
        };
        let mut layout = Self {
            columns: Vec::new(),
            contents: Vec::new(),
            question: question.clone(),
            with_units: Vec::from_iter(question.statistics.first().copied()),
            cycle: stages.fold,
        };
        layout.add("name", CqlType::Text, Content::Name);
        match stages.fold {
            None => layout.add("ts", CqlType::Timestamp, Content::Start),
            Some(_) => layout.add("slot", CqlType::Bigint, Content::Slot),
        }
        for (index, (name, &statistic)) in names.iter().zip(&question.statistics).enumerate() {
            layout.add(
                name,
                question.kind_of(statistic, widest),
                Content::Statistic(index),
            );
            for (place, shift) in question.comparisons.iter().enumerate() {
                layout.add(
                    &format!("{name}@{}", shift.name),
                    question.kind_of(statistic, widest),
                    Content::Compared(place, index),
                );
            }
        }
        if stages.combine.is_some() {
            layout.add("members", CqlType::Bigint, Content::Members);
            layout.add("members_total", CqlType::Bigint, Content::MembersTotal);
        } else if stages.rank.is_some() {
            layout.add("title", CqlType::Text, Content::Title);
        }
        if stages.condenses() {
            layout.add("unit", CqlType::Text, Content::Unit(0));
        }
        if stages.fold.is_some() {
            layout.add("slot_name", CqlType::Text, Content::SlotName);
        } else {
            layout.add("period", CqlType::Text, Content::Period);
        }
        if has_statuses {
            layout.add("status", CqlType::Text, Content::Status);
            for (place, shift) in question.comparisons.iter().enumerate() {
                layout.add(
                    &format!("status@{}", shift.name),
                    CqlType::Text,
                    Content::ComparedStatus(place),
                );
            }
        }
        layout.add("title", CqlType::Text, Content::Title);
        layout.add("unit", CqlType::Text, Content::Unit(0));
        if stages.combine.is_some() && question.has_totals() {
            layout.add(
                "members_measured",
                CqlType::Bigint,
                Content::MembersMeasured,
            );
        }
        // Whether two statistics share a unit is the same for any unit of the readings.
        let any = Series::default().described(|known| known.unit = Some("any".into()));
        let unit_of = |statistic: Statistic| {
            statistic
                .account()
                .map(|account| account.label().to_owned())
                .or_else(|| question.unit_of(statistic, &any))
        };
        for (name, &statistic) in names.iter().zip(&question.statistics) {
            if unit_of(statistic).is_some()
                && layout
                    .with_units
                    .iter()
                    .all(|&earlier| unit_of(earlier) != unit_of(statistic))
            {
                layout.add(
                    &format!("{name}_unit"),
                    CqlType::Text,
                    Content::Unit(layout.with_units.len()),
                );
                layout.with_units.push(statistic);
            }
        }
        layout
    }

    /// The places of the columns that a line has a figure in for each window, each with its statistic if it has a unit.
    pub(super) fn figures(&self) -> impl Iterator<Item = (usize, Option<Statistic>)> {
        self.contents
            .iter()
            .enumerate()
            .filter_map(|(place, content)| match *content {
                Content::Statistic(index) | Content::Compared(_, index) => {
                    Some((place, Some(self.question.statistics[index])))
                }
                Content::Status | Content::ComparedStatus(_) => Some((place, None)),
                _ => None,
            })
    }

    /// The place of the column that says which window a record is of.
    pub(super) fn window_column(&self) -> usize {
        self.contents
            .iter()
            .rposition(|content| matches!(content, Content::Start | Content::SlotName))
            .unwrap_or(0)
    }

    /// A column that is there already keeps its place.
    fn add(&mut self, name: &str, kind: CqlType, content: Content) {
        if self.columns.iter().any(|(known, _)| known == name) {
            return;
        }
        self.columns.push((name.to_owned(), kind));
        self.contents.push(content);
    }
}

/// Such as `08:15`, or `Mon 08:15` in a week.
fn slot_name(slot: i64, cycle: Cycle) -> String {
    let time = Time(slot).to_string();
    let clock = time["1970-01-01T".len()..].trim_end_matches(".000Z");
    let clock = clock.strip_suffix(":00").unwrap_or(clock);
    match cycle {
        Cycle::Day => clock.to_owned(),
        Cycle::Week => format!("{} {clock}", DAY_NAMES[(slot / DAY) as usize % 7]),
    }
}

/// A window as people name it, on the clock of its zone: `2019`, `2019-01`, `2019-01-15` or
/// `2019-01-15 08:00`. The whole range is `2019-01-15 to 2019-02-15`, and leaves out its end.
fn period_name(start: i64, grid: Grid) -> String {
    let local = |time: i64| {
        Time(time + offset(grid.tz, time))
            .to_string()
            .replace('T', " ")
    };
    let shortest = |time: i64| {
        let whole = local(time);
        let to_the_second = whole.trim_end_matches('Z').trim_end_matches(".000");
        to_the_second
            .strip_suffix(":00")
            .unwrap_or(to_the_second)
            .to_owned()
    };
    let length = match grid.step {
        Some(Period::Months(count, 1)) if count % 12 == 0 => "2019".len(),
        Some(Period::Months(_, 1)) => "2019-01".len(),
        Some(Period::Days { .. } | Period::Months(..)) => "2019-01-15".len(),
        Some(Period::Fixed(_)) => return shortest(start),
        None => {
            return format!("{} to {}", shortest(start), shortest(grid.range.to))
                .replace(" 00:00 ", " ")
                .trim_end_matches(" 00:00")
                .to_owned();
        }
    };
    local(start).chars().take(length).collect()
}

/// There is a record for each window and line, in that order.
pub struct LineRecords {
    layout: Arc<LineLayout>,
    block: LineBlock,
    /// For each window, the name of its slot or its period.
    window_names: Vec<String>,
    /// For each line.
    units: Vec<Vec<Option<String>>>,
    /// For each line, the figures of each comparison.
    compared: Vec<Vec<Figures>>,
    /// The texts that its figures stand for, by the bits of their codes.
    texts: HashMap<u64, Arc<str>>,
}

impl LineRecords {
    pub fn new(layout: Arc<LineLayout>, block: LineBlock, comparisons: &[Comparison]) -> Self {
        let slots = block
            .lines
            .first()
            .map_or(&[][..], |line| &line.figures.times);
        let question = &layout.question;
        let name = |&start: &i64| {
            layout.cycle.map_or_else(
                || period_name(start, question.grid),
                |cycle| slot_name(start, cycle),
            )
        };
        let units_of = |line: &Line| {
            layout
                .with_units
                .iter()
                .map(|&statistic| question.unit_of(statistic, &line.id.series))
                .collect()
        };
        Self {
            window_names: slots.iter().map(name).collect(),
            units: block.lines.iter().map(units_of).collect(),
            compared: block
                .lines
                .iter()
                .map(|line| {
                    comparisons
                        .iter()
                        .map(|comparison| comparison.beside(line))
                        .collect()
                })
                .collect(),
            texts: block.lines.iter().flat_map(texts_of).collect(),
            layout,
            block,
        }
    }
}

fn texts_of(line: &Line) -> impl Iterator<Item = (u64, Arc<str>)> {
    let codes = line
        .figures
        .columns
        .iter()
        .filter(|column| column.kind.is_text())
        .flat_map(|column| &column.values);
    codes.filter_map(|&code| Some((code.to_bits(), line.id.field.states.as_ref()?.text(code)?)))
}

impl Records for LineRecords {
    fn count(&self) -> usize {
        self.block.window_count()
    }

    fn cell(&self, record: usize, column: usize) -> Cell<'_> {
        let lines = &self.block.lines;
        let line = &lines[record % lines.len()];
        let window = record / lines.len();
        let members = line.figures.members.as_ref();
        let description = line.id.series.description.as_deref();
        let number =
            |count: Option<usize>| count.map_or(Cell::Null, |count| Cell::Int(count as i64));
        match self.layout.contents[column] {
            Content::Name => Cell::Text(&line.id.name),
            Content::Start => Cell::Int(line.figures.times[window]),
            Content::Slot => Cell::Int(line.figures.times[window] / SECOND),
            Content::SlotName | Content::Period => Cell::Text(&self.window_names[window]),
            Content::Status => Cell::text_or_null(line.figures.status(window).map(Into::into)),
            Content::MembersMeasured => number(members.map(|members| members.measured[window])),
            Content::Statistic(index) => match &line.figures.columns[index] {
                column if column.kind.is_text() => Cell::text_or_null(
                    self.texts
                        .get(&column.values[window].to_bits())
                        .map(|text| &**text),
                ),
                column => column.cell(window),
            },
            Content::Compared(place, index) => {
                self.compared[record % lines.len()][place].columns[index].cell(window)
            }
            Content::ComparedStatus(place) => Cell::text_or_null(
                self.compared[record % lines.len()][place]
                    .status(window)
                    .map(Into::into),
            ),
            Content::Members => number(members.map(|members| members.with_value[window])),
            Content::MembersTotal => number(members.map(|members| members.total)),
            Content::Title => {
                Cell::text_or_null(description.and_then(|known| known.title.as_deref()))
            }
            Content::Unit(index) => {
                Cell::text_or_null(self.units[record % lines.len()][index].as_deref())
            }
        }
    }
}
