//! Where a table's keys and buckets lie in its primary key, and how a read therefore names them.
//!
//! A config says only what each column means. The cluster's schema says where it lies.

use super::Table;
use super::bucket::{BucketRule, buckets};
use super::cell::Key;
use super::column::Column;
use super::schema::Schema;
use crate::time::zone::Tz;
use crate::time::{ALL_TIME, DAY, HOUR, Order, TimeRange};

/// Widest first.
const OUTER_WIDTHS: [&str; 7] = ["1y", "3mo", "1mo", "1w", "1w-sunday", "1d", "1h"];
/// 2026-12-30T00:00:00Z, so that the buckets after it cross a year's end.
const SOME_TIME: i64 = 1_798_588_800_000;
const CHECKED_BUCKETS: usize = 400;

impl Table {
    pub fn sliced_columns(&self) -> impl Iterator<Item = &Column> {
        let rule = self.placement.sliced.iter();
        rule.flat_map(|rule| rule.columns.iter().map(|(column, _)| column))
    }

    /// The values of `sliced_columns` in a row of this time.
    pub fn sliced_values(&self, time: i64) -> Vec<Key> {
        let rule = self.placement.sliced.as_ref();
        rule.map(|rule| rule.bucket_at(time).values)
            .unwrap_or_default()
    }

    /// The table as it is read from a cluster. Its shape must have been checked against the schema.
    pub fn placed_in(&self, schema: &Schema) -> Self {
        let mut table = self.clone();
        for field in &mut table.columns {
            let found = Vec::from_iter(
                field
                    .stored()
                    .iter()
                    .map(|stored| schema.value(&stored.name)),
            );
            field.is_static = found.iter().flatten().any(|found| found.is_static);
            let stored = if field.sources.is_empty() {
                std::slice::from_mut(field)
            } else {
                &mut field.sources[..]
            };
            for (stored, found) in stored
                .iter_mut()
                .zip(found)
                .filter_map(|(stored, found)| Some((stored, found?)))
            {
                stored.kind = found.kind().unwrap_or(stored.kind);
                // A seal must not outlive its rows.
                table.is_sealed &= found.part.as_ref().is_none_or(|part| part.tells_lifetime);
                stored.part = found.part;
            }
        }
        let mut clustering = schema.clustering.iter();
        let time_at = clustering
            .position(|found| found.name == self.time.name)
            .unwrap_or(0);
        if let Some(rule) = &self.bucket
            && let Some((outer, sliced)) = split(rule, schema, time_at)
        {
            table.bucket = outer;
            table.placement.sliced = Some(sliced);
        }
        let named_by_a_read: Vec<usize> = (0..schema.clustering.len())
            .filter(|&at| {
                let name = &schema.clustering[at].name;
                table.partition_columns().any(|column| column.name == *name)
            })
            .collect();
        table.placement.is_partition_shared = !named_by_a_read.is_empty();
        table.placement.is_filtered = named_by_a_read.iter().any(|&at| at > time_at);
        table
    }
}

/// A rule as the part that each read names, if any is left, and the part that it slices. `None` if
/// a slice would not come in the order of time, so that each bucket needs a read of its own.
fn split(
    rule: &BucketRule,
    schema: &Schema,
    time_at: usize,
) -> Option<(Option<BucketRule>, BucketRule)> {
    let is_descending = schema.clustering.get(time_at)?.is_descending;
    let mut outer = rule.clone();
    let mut sliced = BucketRule {
        columns: Vec::new(),
        ..rule.clone()
    };
    for found in schema.clustering[..time_at].iter().rev() {
        let place = outer
            .columns
            .iter()
            .position(|(column, _)| column.name == found.name);
        let Some(place) = place.filter(|_| found.is_descending == is_descending) else {
            break;
        };
        sliced.columns.insert(0, outer.columns.remove(place));
    }
    // A short bucket's spelling runs backwards in the repeated hour of a clock change.
    let may_run_backwards = rule.period.nominal_millis() < HOUR && rule.tz != Tz::UTC;
    if sliced.columns.is_empty() || may_run_backwards || rule.has_overflow() {
        return None;
    }
    let outer = if outer.columns.is_empty() {
        None
    } else {
        Some(widened(&outer)?)
    };
    sorts_as_time_does(&sliced, outer.as_ref()).then_some((outer, sliced))
}

fn some_buckets(rule: &BucketRule) -> impl Iterator<Item = TimeRange> + use<> {
    let range = TimeRange::new(SOME_TIME, ALL_TIME.to);
    buckets(Some(rule.clone()), range, Order::Asc)
        .map(|(_, part)| part)
        .take(CHECKED_BUCKETS)
}

/// The same columns, with the width at which they really change.
fn widened(rule: &BucketRule) -> Option<BucketRule> {
    let periods = OUTER_WIDTHS
        .into_iter()
        .filter_map(|width| width.parse().ok());
    periods
        .map(|period| BucketRule {
            period,
            ..rule.clone()
        })
        .find(|wider| {
            let mut ends = some_buckets(wider).flat_map(|part| [part.from, part.to - 1]);
            wider.tells_periods_apart()
                && ends.all(|time| wider.bucket_at(time).values == rule.bucket_at(time).values)
        })
}

/// Whether later rows of one outer bucket never have lesser values, as they do under `%d-%m-%Y`.
fn sorts_as_time_does(sliced: &BucketRule, outer: Option<&BucketRule>) -> bool {
    let far_apart = (0..2_000).map(|step| step * (17 * DAY + HOUR));
    let mut times: Vec<i64> = some_buckets(sliced)
        .map(|part| part.from)
        .chain(far_apart)
        .collect();
    times.sort_unstable();
    times.windows(2).all(|pair| {
        let is_one_read = outer.is_none_or(|rule| rule.bucket_at(pair[0]).range.contains(pair[1]));
        !is_one_read || sliced.bucket_at(pair[0]).values <= sliced.bucket_at(pair[1]).values
    })
}
