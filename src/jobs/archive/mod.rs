//! Copies closed days to Parquet. A day of a table is one unit and one file, so it appears whole or
//! not at all, and the file is its only mark.

mod archived;
mod day;
mod day_file;
mod destination;
pub mod forget;
mod ledger;
mod misfiled;
mod options;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use self::day::DayCopy;
use self::day_file::Outcome;
use self::destination::Destination;
use self::ledger::Sighting;
pub use self::options::ArchiveOptions;
use self::options::chosen_tables;
use super::units::{Round, SplitJob};
use super::{Progress, Target};
use crate::archive::fault::Fault;
use crate::archive::index::TableIndex;
use crate::archive::layout::{NamedTable, sort_key};
use crate::archive::series_list::SeriesList;
use crate::engine::read::reader::Backend;
use crate::import::words::counted;
use crate::jobs::reader::{JobReader, has_long_buckets};
use crate::table::Table;
use crate::table::column::Source;
use crate::table::key::SeriesKey;
use crate::table::schema::{Schema, SchemaColumn};
use crate::time::{self, ALL_TIME, DAY, TimeRange};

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
    /// The starts of the days that have been deleted as the oldest.
    trimmed: BTreeSet<i64>,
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
        let mut written = TableIndex::default()
            .relisted(&destination.link, &named.folder, None)
            .await?;
        JobReader::new(self.backend.clone())
            .find_trims(&named.table, &mut written)
            .await?;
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
        list_series(destination, named, &written, &extents).await?;
        let is_cut_short = |start: &i64| {
            written
                .days
                .get(start)
                .is_some_and(|day| matches!(day.note, Err(Fault::CutShort)))
        };
        // A day that has been deleted or trimmed whole has no partition to show it.
        let should_have_rows = |start: &i64| {
            written.days[start]
                .note()
                .is_some_and(|note| note.promises_rows(time::now()))
        };
        let asked = written.days.keys().filter(|start| days.contains(**start));
        starts.extend(asked.filter(|start| is_cut_short(start) || should_have_rows(start)));
        let is_due = |day: &TimeRange| {
            let written_at = written
                .days
                .get(&day.from)
                .map(|day| day.file.last_modified.timestamp_millis());
            !self.options.incremental
                || is_cut_short(&day.from)
                || written_at.is_none_or(|written_at| self.options.redoes(*day, written_at))
        };
        let whole = starts.iter().map(|&from| TimeRange::new(from, from + DAY));
        let units: Vec<TimeRange> = whole.filter(is_due).collect();
        Ok(Some(Round {
            title: format!("archiving {}", named.table.source),
            plan: Plan {
                url: destination.link.url.clone(),
                table: index,
                days,
                extents,
                already_done: starts.len() - units.len(),
                trimmed: written.trimmed,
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

/// Adds the cluster's series to the archive's list. The first list has those of the files too.
async fn list_series(
    destination: &Destination,
    named: &NamedTable,
    written: &TableIndex,
    extents: &[(Arc<SeriesKey>, TimeRange)],
) -> Result<()> {
    let link = &destination.link;
    let stored = SeriesList::read(link, named).await?;
    let mut list = stored.clone().unwrap_or_default();
    for (&start, day) in written.days.iter().filter(|_| stored.is_none()) {
        list.add_file(link, &named.table, start, &day.file).await?;
    }
    // A row of a wrong clock would make its series seem to go on for years.
    let now = crate::time::now();
    extents
        .iter()
        .filter(|(_, range)| range.from <= now)
        .for_each(|(series, range)| list.add(series.clone(), *range));
    if stored.as_ref() != Some(&list) {
        list.write(link, &named.folder).await?;
    }
    Ok(())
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
        let with_lifetimes = named.table.with_lifetimes();
        let older = plan.extents.iter().filter(|(_, rows)| rows.from < day.from);
        let sighting = Sighting {
            began: time::now(),
            lifetimes: with_lifetimes.all_lifetimes(),
            is_trimmed: plan.trimmed.contains(&day.from),
            older_series: older.map(|(series, _)| sort_key(series)).collect(),
        };
        let copy = DayCopy {
            with_lifetimes,
            sighting,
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
