//! The plan of a page or a file of raw rows.

use crate::answer::error::Result;
use crate::engine::budget::bounds::Bounds;
use crate::engine::budget::estimates::{FILE_BYTES, row_bytes};
use crate::engine::select::choice::Choice;
use crate::table::Table;
use crate::table::rows::SortKey;
use crate::time::{Order, TimeRange};

#[derive(Clone, Debug)]
pub struct RowsQuestion {
    pub choice: Choice,
    pub range: TimeRange,
    pub order: Order,
    pub limit: Option<usize>,
    /// The range only bounds a search for the newest rows.
    pub is_tail: bool,
    /// The last row of the page before.
    pub after: Option<SortKey>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RowsPlan {
    /// What is left of the question's range. It starts at the cursor's own time.
    pub range: TimeRange,
    /// The order of the read.
    pub order: Order,
    /// The rows up to and including this one are skipped.
    pub after: Option<SortKey>,
    pub limit: Option<usize>,
    pub is_tail: bool,
    /// An ascending tail is the newest rows, read newest first and then turned round.
    pub is_turned: bool,
}

impl RowsPlan {
    pub fn new(
        question: &RowsQuestion,
        table: &Table,
        series: usize,
        bounds: &Bounds,
        is_export: bool,
    ) -> Result<Self> {
        let RowsQuestion { limit, is_tail, .. } = *question;
        let is_turned = is_tail && question.order == Order::Asc && limit.is_some();
        let is_held_in_memory = is_turned || !is_export;
        if is_held_in_memory && let Some(limit) = limit {
            bounds.limits.check_page_rows(limit)?;
        }
        bounds.limits.check_series(series)?;
        let order = if is_turned {
            Order::Desc
        } else {
            question.order
        };
        let mut range = question.range;
        if let Some(after) = &question.after {
            let just_before = if order == Order::Asc {
                after.time - 1
            } else {
                after.time + 1
            };
            range = range.beyond(just_before, order);
        }
        // A tail stops as soon as it has its rows, so it is refused only if it gets that far.
        if !is_tail {
            bounds.check_partitions(table, series, range)?;
        }
        Ok(Self {
            range,
            order,
            after: question.after.clone(),
            limit,
            is_tail,
            is_turned,
        })
    }

    /// One row past the limit tells whether any is left, and the cursor's own row is read again.
    pub fn rows_to_read(&self) -> Option<usize> {
        Some(
            self.limit?
                .saturating_add(1 + usize::from(self.after.is_some())),
        )
    }
}

/// A merge has a page of every series in hand. `held_rows` are those that the answer keeps.
pub fn memory_of_rows(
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{choice_of, daily_table, unbounded};
    use crate::time::DAY;

    fn plan(order: Order, is_tail: bool, limit: usize, is_export: bool) -> Result<RowsPlan> {
        let range = TimeRange::new(0, 31 * DAY);
        let question = RowsQuestion {
            choice: choice_of(&[]),
            range,
            order,
            limit: Some(limit),
            is_tail,
            after: None,
        };
        let mut bounds = unbounded();
        bounds.limits.max_page_rows = 10;
        bounds.limits.max_partitions = 40;
        RowsPlan::new(
            &question,
            &daily_table("unused"),
            if is_tail { 2 } else { 1 },
            &bounds,
            is_export,
        )
    }

    #[test]
    fn an_ascending_tail_is_read_newest_first_whatever_its_range_could_cost() {
        let plan = plan(Order::Asc, true, 10, false).unwrap();
        assert_eq!(
            (plan.order, plan.is_turned, plan.rows_to_read()),
            (Order::Desc, true, Some(11))
        );
    }

    #[test]
    fn only_rows_that_are_held_in_memory_are_limited() {
        assert!(plan(Order::Asc, false, 11, true).is_ok());
        assert!(plan(Order::Asc, false, 11, false).is_err());
        assert!(plan(Order::Asc, true, 11, true).is_err());
    }
}
