//! The windows of lines as the records of a file.

use std::sync::Arc;

use super::question::AggregatesQuestion;
use crate::encode::records::{Columns, Records};
use crate::engine::line::LineBlock;
use crate::table::cell::{Cell, CqlType};
use crate::table::column::Field;
use crate::time::cycle::Cycle;
use crate::time::rfc3339::Time;
use crate::time::{DAY, SECOND};

const DAY_NAMES: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];

#[derive(Clone, Copy)]
enum Content {
    Name,
    Start,
    Slot,
    SlotName,
    Statistic(usize),
    Members,
    MembersTotal,
    Title,
    Unit,
}

/// A file has `name`, `ts` or `slot`, the statistics, and then whatever its stages add.
pub struct LineLayout {
    pub columns: Columns,
    contents: Vec<Content>,
    cycle: Option<Cycle>,
}

impl LineLayout {
    /// `names` are those of the question's statistics.
    pub fn new(question: &AggregatesQuestion, names: &[String], fields: &[Field]) -> Self {
        let stages = &question.stages;
        let are_floats = fields.iter().all(|field| field.kind == CqlType::Float);
        let widest = if are_floats {
            CqlType::Float
        } else {
            CqlType::Double
        };
        let mut layout = Self {
            columns: Vec::new(),
            contents: Vec::new(),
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
        }
        if stages.combine.is_some() {
            layout.add("members", CqlType::Bigint, Content::Members);
            layout.add("members_total", CqlType::Bigint, Content::MembersTotal);
        } else if stages.rank.is_some() {
            layout.add("title", CqlType::Text, Content::Title);
        }
        if stages.condenses() {
            layout.add("unit", CqlType::Text, Content::Unit);
        }
        if stages.fold.is_some() {
            layout.add("slot_name", CqlType::Text, Content::SlotName);
        }
        layout
    }

    fn add(&mut self, name: &str, kind: CqlType, content: Content) {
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

/// There is a record for each window and line, in that order.
pub struct LineRecords {
    layout: Arc<LineLayout>,
    block: LineBlock,
    slot_names: Vec<String>,
}

impl LineRecords {
    pub fn new(layout: Arc<LineLayout>, block: LineBlock) -> Self {
        let slots = block
            .lines
            .first()
            .map_or(&[][..], |line| &line.figures.times);
        let slot_names = slots
            .iter()
            .map_while(|&slot| Some(slot_name(slot, layout.cycle?)))
            .collect();
        Self {
            layout,
            block,
            slot_names,
        }
    }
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
            Content::SlotName => Cell::Text(&self.slot_names[window]),
            Content::Statistic(index) => line.figures.columns[index].cell(window),
            Content::Members => number(members.map(|members| members.with_value[window])),
            Content::MembersTotal => number(members.map(|members| members.total)),
            Content::Title => {
                Cell::text_or_null(description.and_then(|known| known.title.as_deref()))
            }
            Content::Unit => {
                Cell::text_or_null(description.and_then(|known| known.unit.as_deref()))
            }
        }
    }
}
