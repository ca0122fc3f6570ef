//! The most memory that a question is likely to need, in bytes. The figures follow the read-ahead
//! of `engine/read/prefetch.rs`, and assume that every page is full.

use crate::engine::plan::{Inputs, Plan};
use crate::engine::select::choice::AggregatesQuestion;
use crate::table::Table;
use crate::table::cell::CqlType;
use crate::time::grid::Grid;

/// For a list that is read whole, such as a site's points or the fleet's positions.
pub const LISTING_BYTES: usize = 8_000_000;
/// A latest value, from its row to its text.
pub const LATEST_VALUE_BYTES: usize = 400;
/// A point of a trend or a track, from its reading to its text.
pub const POINT_BYTES: usize = 100;
/// A vehicle's day, from its totals to its text.
pub const DAY_BYTES: usize = 600;
/// A vehicle's hundred days, as its health is learned from them.
pub const LOGBOOK_BYTES: usize = 16_000;
/// An encoder's buffers, of which a Parquet row group is the largest.
const FILE_BYTES: usize = 8_000_000;
const SERIES_AT_ONCE: usize = 16;
/// A shared read keeps its pages until its partition ends. This is a day of readings a second.
const KEPT_PAGES: usize = 16;
const ROLLUP_MONTH_BYTES: usize = 700_000;
/// A series' key, name and description.
pub const SERIES_BYTES: usize = 1_000;
/// The totals that a fold keeps of each slot.
const SLOT_BYTES: usize = 360;
/// A window of `of=`, on its way to the second reduction.
const FIRST_REDUCTION_BYTES: usize = 96;
/// A reading that is kept for a percentile, in a list that grows by doubling.
pub const KEPT_READING_BYTES: usize = 16;
const NUMBER_TEXT_BYTES: usize = 20;

fn row_bytes(table: &Table) -> usize {
    let cell_bytes = |kind: CqlType| match kind {
        CqlType::Float => 4,
        CqlType::Double => 8,
        kind if kind.is_text() => 80,
        _ => 16,
    };
    8 + table
        .columns
        .iter()
        .map(|column| cell_bytes(column.kind))
        .sum::<usize>()
}

/// The pages of series that are read side by side, out of this many partitions in all.
pub fn of_reads(table: &Table, series: usize, partitions: usize, page_rows: usize) -> usize {
    let being_read = series.min(SERIES_AT_ONCE) * table.shard_values().len();
    let pages_ahead = (4 * being_read).max(64).min(4 * partitions);
    (pages_ahead + being_read * KEPT_PAGES) * page_rows * row_bytes(table)
}

pub fn of_tiers(plan: &Plan, inputs: Inputs<'_>, page_rows: usize) -> usize {
    let open_months = plan
        .rollup_partitions
        .min(5 * SERIES_AT_ONCE * inputs.fields.len());
    of_reads(inputs.table, inputs.series, plan.raw_partitions, page_rows)
        + open_months * ROLLUP_MONTH_BYTES
}

pub fn of_trend(plan: &Plan, inputs: Inputs<'_>, page_rows: usize) -> usize {
    let points = 4 * plan.tiers.grid.about_windows() * inputs.series * inputs.fields.len();
    of_tiers(plan, inputs, page_rows) + points * POINT_BYTES
}

/// JSON holds every line and its text. A file holds only the lines that are being read, and those
/// that it combines or ranks.
pub fn of_aggregates(
    question: &AggregatesQuestion,
    inputs: Inputs<'_>,
    answer_lines: usize,
    is_file: bool,
) -> usize {
    let stages = &question.stages;
    let grid = question.grid;
    let windows = stages
        .fold
        .map_or(grid.about_windows(), |cycle| cycle.slot_count(grid));
    let values_of_line = windows * (1 + question.statistics.len());
    let mut bytes_of_line = values_of_line * 16;
    if stages.fold.is_some() {
        bytes_of_line += windows * SLOT_BYTES;
    }
    if let Some((_, step)) = stages.of {
        bytes_of_line += Grid {
            step: Some(step),
            ..grid
        }
        .about_windows()
            * FIRST_REDUCTION_BYTES;
    }
    let being_read = inputs.series.min(2 * SERIES_AT_ONCE) * inputs.fields.len() * bytes_of_line;
    let whole_answer = answer_lines * values_of_line * (8 + NUMBER_TEXT_BYTES);
    let answer = match (is_file, stages.condenses()) {
        (true, false) => FILE_BYTES + being_read,
        (false, false) if stages.fold.is_none() && stages.of.is_none() => whole_answer,
        _ => FILE_BYTES + being_read + whole_answer,
    };
    answer + inputs.series * SERIES_BYTES
}

/// Every line and driver is held over all the hours, and one line at a time is learned from.
pub fn of_baselines(hours: usize, asked_hours: usize, lines: usize, drivers: usize) -> usize {
    const LEARNING_BYTES_OF_AN_HOUR: usize = 800;
    let held = hours * (16 * lines + 24 * drivers + LEARNING_BYTES_OF_AN_HOUR);
    held + lines * asked_hours * 4 * (24 + NUMBER_TEXT_BYTES)
}

/// A merge has a page of every series in hand. `held_rows` are those that the answer keeps.
pub fn of_rows(
    table: &Table,
    series: usize,
    limit: Option<usize>,
    held_rows: usize,
    page_rows: usize,
) -> usize {
    let inputs = series * table.shard_values().len();
    let unlimited = (3 * inputs).max(64) * page_rows;
    let rows_ahead = limit.map_or(unlimited, |limit| {
        limit
            .saturating_mul(8)
            .saturating_add(16 * inputs)
            .min(unlimited)
    });
    let text_bytes = 40 * (table.keys.len() + 1 + table.columns.len());
    let encoder = if held_rows == 0 { FILE_BYTES } else { 0 };
    rows_ahead * row_bytes(table) + held_rows.saturating_mul(text_bytes) + encoder
}
