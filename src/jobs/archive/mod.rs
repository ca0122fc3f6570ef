//! Copies closed days to Parquet. A day of a table is one unit and one file, so it appears whole or
//! not at all, and the file is its only mark.

mod archived;
mod day;
mod day_file;
mod destination;

pub mod forget;
mod misfiled;
mod options;
mod s3;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::future::ready;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::{StreamExt, TryStreamExt, stream};
use object_store::ObjectMeta;
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use self::day::DayCopy;
use self::day_file::{Outcome, sort_key};
use self::destination::Destination;

pub use self::options::ArchiveOptions;
use self::options::{NamedTable, chosen_tables};
use super::units::{Round, SplitJob};
use super::{Progress, Target};
use crate::engine::read::reader::Backend;
use crate::import::words::counted;
use crate::jobs::reader::{JobReader, has_long_buckets};
use crate::table::Table;
use crate::table::column::Source;
use crate::table::key::SeriesKey;
use crate::table::schema::{Schema, SchemaColumn};
use crate::time::{self, ALL_TIME, DAY, TimeRange};

const CHECKS_AT_ONCE: usize = 16;

impl ArchiveOptions {
    /// `schemas` are those of the served tables.
    pub async fn run(
        &self,
        target: Target,
        schemas: HashMap<Source, Schema>,
        retry_for: Duration,
    ) -> Result<()> {
        let target = target.throttled(self.max_rows_per_s);
        let mut archive = Archive {
            options: self,
            tables: chosen_tables(&target.backend.tables, &self.tables)?,
            schemas,
            backend: target.backend,
            retry_for,
            days: self.days(time::now())?,
            current: 0,
            destination: OnceCell::new(),
        };
        self.units.run(&mut archive).await
    }
}

struct Archive<'a> {
    options: &'a ArchiveOptions,
    tables: Vec<NamedTable>,
    schemas: HashMap<Source, Schema>,
    backend: Backend,
    retry_for: Duration,
    /// The days and the table of the round that was listed last.
    days: TimeRange,
    current: usize,
    destination: OnceCell<Destination>,
}

/// The round of one table.
#[derive(Serialize, Deserialize)]
struct Plan {
    /// A folder is named in full, since a unit may run in another one.
    url: String,
    table: usize,
    /// Whole, closed days. They are the same for every table.
    days: TimeRange,
    /// The ranges that hold each series' rows, in the order of a file.
    extents: Vec<(Arc<SeriesKey>, TimeRange)>,
    /// The days that `--incremental` passes over.
    already_done: usize,
}

impl Plan {
    fn series_of(&self, day: TimeRange) -> Vec<Arc<SeriesKey>> {
        let of_the_day = self.extents.iter().filter(|(_, rows)| rows.overlaps(day));
        let mut series: Vec<_> = of_the_day.map(|(series, _)| series.clone()).collect();
        series.dedup();
        series
    }
}

impl Archive<'_> {
    async fn destination(&self, url: &str) -> Result<&Destination> {
        let open = async || Destination::open(url, self.retry_for);
        self.destination.get_or_try_init(open).await
    }

    fn table(&self, plan: &Plan) -> Result<&NamedTable> {
        let table = self.tables.get(plan.table);
        table.context("the round was listed with other flags")
    }

    /// The oldest days come first, since they are the first to expire.
    async fn round(&mut self, index: usize, days: TimeRange) -> Result<Option<Round<Self>>> {
        (self.current, self.days) = (index, days);
        let Some(named) = self.tables.get(index) else {
            return Ok(None);
        };
        let destination = self.destination(&self.options.url).await?;
        destination.claim(named).await?;
        self.warn_of_columns_left_out(named);
        let written = destination.written_days(&named.folder).await?;
        eprintln!("{}: looking for its series", named.table.source);
        // A walk that is narrowed by time takes many more statements, so it is kept for `--from`.
        let has_start = days.from > ALL_TIME.from;
        let walked = if has_start { days } else { ALL_TIME };
        let extents = self.extents(&named.table, walked).await?;
        let mut starts: BTreeSet<i64> = extents
            .iter()
            .map(|(_, rows)| rows.whole_days().intersect(days))
            .flat_map(|range| (range.from..range.to).step_by(DAY as usize))
            .collect();
        let damaged = damaged_days(destination, &written, days).await?;
        starts.extend(&damaged);
        let is_due = |day: &TimeRange| {
            let written_at = written
                .get(&day.from)
                .map(|file| file.last_modified.timestamp_millis());
            !self.options.incremental
                || damaged.contains(&day.from)
                || written_at.is_none_or(|written_at| self.options.redoes(*day, written_at))
        };
        let whole = starts.iter().map(|&from| TimeRange::new(from, from + DAY));
        let units: Vec<TimeRange> = whole.filter(is_due).collect();
        Ok(Some(Round {
            title: format!("archiving {}", named.table.source),
            plan: Plan {
                url: destination.url.clone(),
                table: index,
                days,
                extents,
                already_done: starts.len() - units.len(),
            },
            units,
        }))
    }

    /// The ranges to read of each series, in the order of a file.
    async fn extents(
        &self,
        table: &Arc<Table>,
        walked: TimeRange,
    ) -> Result<Vec<(Arc<SeriesKey>, TimeRange)>> {
        let reader = JobReader::new(self.backend.clone());
        let of_buckets = reader.bucket_extents(table, walked, |_| true).await?;
        // Misfiled rows show on the first and the last day of a bucket, however few rows it has there.
        let mut extents = Vec::new();
        for (series, range) in of_buckets
            .iter()
            .filter(|_| table.bucket.is_some() && has_long_buckets(table))
        {
            let ends = [range.from, range.to - 1].map(|end| TimeRange::new(end, end + 1));
            extents.extend(ends.map(|end| (series.clone(), end)));
        }
        extents.extend(reader.narrowed_extents(table, of_buckets).await?);
        extents.sort_by_cached_key(|(series, _)| sort_key(series));
        Ok(extents)
    }

    /// Whoever lets the rows expire must know that the archive lacks these.
    fn warn_of_columns_left_out(&self, NamedTable { table, .. }: &NamedTable) {
        let is_read = |name: &str| {
            let mut stored = table.columns.iter().flat_map(|column| column.stored());
            stored.any(|column| column.name == name)
        };
        let columns = self.schemas.get(&table.source).into_iter();
        let names = columns.flat_map(|schema| &schema.others);
        let held = |column: &SchemaColumn| match &column.nesting {
            Some((nesting, _)) => nesting.names(&column.name),
            None => vec![column.name.clone()],
        };
        let left_out: Vec<String> = names.flat_map(held).filter(|name| !is_read(name)).collect();
        if !left_out.is_empty() {
            eprintln!(
                "warning: the columns {left_out:?} of {} are not among the fields of {}, so they \
                 are not archived",
                table.source, table.name
            );
        }
    }
}

/// The starts of those of some days whose files were cut short.
async fn damaged_days(
    destination: &Destination,
    written: &BTreeMap<i64, ObjectMeta>,
    days: TimeRange,
) -> Result<BTreeSet<i64>> {
    let check = async |(&start, file): (&i64, &ObjectMeta)| {
        Ok((!destination.is_whole(file).await?).then_some(start))
    };
    let checks = stream::iter(written)
        .filter(|(start, _)| ready(days.contains(**start)))
        .map(check)
        .buffer_unordered(CHECKS_AT_ONCE);
    checks
        .try_filter_map(|start| ready(Ok(start)))
        .try_collect()
        .await
}

impl SplitJob for Archive<'_> {
    type Plan = Plan;
    type Unit = TimeRange;
    type Outcome = Outcome;

    const UNITS_AT_ONCE: usize = 4;

    async fn next_round(&mut self, done: Option<(Plan, Outcome)>) -> Result<Option<Round<Self>>> {
        let Some((plan, outcome)) = done else {
            return self.round(0, self.days).await;
        };
        eprintln!(
            "{}: {} written, with {outcome}; {} already archived",
            self.table(&plan)?.table.source,
            counted(outcome.days, "day"),
            counted(plan.already_done + outcome.unchanged_days, "day"),
        );
        self.round(plan.table + 1, plan.days).await
    }

    async fn skip_table(&mut self) -> Result<Option<Round<Self>>> {
        self.round(self.current + 1, self.days).await
    }

    fn steps(&self, plan: &Plan, day: &TimeRange) -> usize {
        plan.series_of(*day).len()
    }

    async fn run_unit(&self, plan: &Plan, day: TimeRange, progress: &Progress) -> Result<Outcome> {
        let named = self.table(plan)?;
        let destination = self.destination(&plan.url).await?;
        if self.options.units.run_unit {
            destination.check_claim(named).await?;
        }
        let copy = DayCopy {
            backend: &self.backend,
            destination,
            named,
            series: plan.series_of(day),
            day,
            options: self.options,
        };
        copy.run(progress).await
    }
}
