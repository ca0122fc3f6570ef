//! Keeps hourly rollups and device-day summaries in line with the raw rows.
//!
//! It reads the rows again, and rebuilds what differs. Each write is stamped with the time at which its
//! reads began, so jobs need no lock, and the next run mends whatever a killed one left.

mod blocks;
mod checkpoint;
mod device_days;
mod fate;
mod habits;
mod hours;
mod losses;
mod month;
pub mod options;
mod pass;
mod records;
mod rounds;
mod schedule;
mod sealer;
mod search;
mod sighting;
mod table_job;
mod turn;
mod vehicle;
mod verdict;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use self::device_days::Summariser;
use self::hours::Action;
use self::options::RollupOptions;
use self::pass::{Deletions, Outcome, Pass, Sealing, Task};
use self::rounds::Rounds;
use self::schedule::Reach;
use self::table_job::TableJob;
use super::{Progress, Target};
use crate::fleet::days::device_days::FORMAT as DAYS_FORMAT;
use crate::metrics::METRICS;
use crate::table::Table;
use crate::table::derived::Format;
use crate::table::key::SeriesKey;
use crate::tiers::checkpoints::Extents;
use crate::tiers::{checkpoints, hourly_rollups, packed_rollups};
use crate::time::{self, ALL_TIME, HOUR, MINUTE, TimeRange, floor_to};

/// The tables that it writes, beside that of seals.
pub const FORMATS: [&Format; 4] = [
    &hourly_rollups::FORMAT,
    &packed_rollups::FORMAT,
    &DAYS_FORMAT,
    &checkpoints::FORMAT,
];

impl RollupOptions {
    /// Runs once, or for ever with `--follow`. `report` gets a line for each table of each pass.
    pub async fn run(&self, target: Target, report: impl Fn(String)) -> Result<()> {
        let target = target.throttled(self.rows_per_second());
        let tables = self.chosen_tables(&target)?.into_iter();
        let jobs: Vec<_> = tables
            .map(|(table, sites)| TableJob::new(&target, table, sites, &report))
            .collect::<Result<_>>()?;
        if self.follow {
            return self.keep_following(&jobs, &report).await;
        }
        let cost = Cost::start();
        self.take_turns(&jobs, self.first_reach(), time::now())
            .await?;
        if !self.units.is_one_step() {
            report(cost.so_far());
        }
        Ok(())
    }

    async fn take_turns(
        &self,
        tables: &[TableJob<'_, impl Fn(String)>],
        least: Reach,
        now: i64,
    ) -> Result<()> {
        let mut rounds = Rounds {
            options: self,
            tables,
            least,
            now,
            current: 0,
        };
        self.units.run(&mut rounds).await
    }

    /// A table that fails is tried again by itself, and keeps no other waiting.
    async fn keep_following(
        &self,
        jobs: &[TableJob<'_, impl Fn(String)>],
        report: &impl Fn(String),
    ) -> Result<()> {
        let mut turns = vec![
            NextTurn {
                at: i64::MIN,
                least: self.first_reach()
            };
            jobs.len()
        ];
        loop {
            let now = time::now();
            let pass = self.pass(now)?;
            let cost = Cost::start();
            let due = jobs
                .iter()
                .zip(&mut turns)
                .filter(|(_, turn)| turn.at <= now);
            for (job, turn) in due {
                match self
                    .take_turns(std::slice::from_ref(job), turn.least, now)
                    .await
                {
                    Ok(()) => {
                        turn.at = pass.range.to + HOUR + time::millis(self.settle);
                        turn.least = Reach::NewHours;
                    }
                    Err(error) => {
                        job.say(format!("failed, and will try again in a minute: {error:#}"));
                        turn.at = time::now() + MINUTE;
                    }
                }
            }
            report(cost.so_far());
            let next = turns.iter().map(|turn| turn.at).min().unwrap_or(now);
            let wait = (next - time::now()).max(0);
            tokio::time::sleep(Duration::from_millis(wait as u64 + 1)).await;
        }
    }
}

/// When a follower next works on a table, and the least that it then does.
#[derive(Clone, Copy)]
struct NextTurn {
    at: i64,
    least: Reach,
}

/// What the process had read when a pass began.
struct Cost {
    partitions: u64,
    rows: u64,
}

impl Cost {
    fn start() -> Self {
        Self {
            partitions: METRICS.partitions.get(),
            rows: METRICS.rows_read.get(),
        }
    }

    fn so_far(&self) -> String {
        let partitions = METRICS.partitions.get() - self.partitions;
        let rows = METRICS.rows_read.get() - self.rows;
        format!("read {partitions} partitions and {rows} rows")
    }
}

/// Brings what is already materialised up to date with rows that were just written, given as each
/// series' UTC days.
pub async fn refresh(
    target: &Target,
    table: &Arc<Table>,
    touched: &BTreeMap<Arc<SeriesKey>, Vec<TimeRange>>,
) -> Result<Outcome> {
    let tables = &target.backend.tables;
    let closed = TimeRange::new(ALL_TIME.from, floor_to(time::now(), HOUR));
    // Nobody has asked for deletions to be followed, so any that it comes across wait for `rollup`.
    let pass = Pass {
        range: closed,
        settled: closed.to,
        forced: None,
        trusts_receipts: false,
        emptied_until: None,
        is_first_sight: false,
        sealing: Sealing::Sealed,
        lease: sealer::lease(0),
        deletions: Deletions::Report,
    };
    let tasks = touched.iter().flat_map(|(series, ranges)| {
        ranges
            .iter()
            .map(move |&range| Task::over(series, range.intersect(closed)))
    });
    let tasks: Vec<Task> = tasks.collect();
    let mut outcome = Outcome::default();
    // Another description of the same table may have rollups of other fields.
    let is_same = |other: &&Arc<Table>| {
        other.source == table.source
            && other
                .keys
                .iter()
                .map(|key| &key.name)
                .eq(table.keys.iter().map(|key| &key.name))
    };
    for table in tables
        .served()
        .filter(is_same)
        .filter(|table| table.is_sealed && tables.derived(&hourly_rollups::FORMAT).is_some())
    {
        let months = hours::months(&tasks);
        let progress = Progress::new("refreshing rollups".to_owned(), months.len() as u64);
        outcome += hours::work_on(
            target,
            &table.with_lifetimes(),
            &months,
            (Action::FollowIfRecorded, pass),
            &progress,
        )
        .await?;
    }
    if let Some(readings) = tables
        .readings
        .as_ref()
        .filter(|readings| is_same(readings))
    {
        blocks::withdraw(
            target,
            readings,
            tasks
                .iter()
                .filter(|task| !task.range.is_empty())
                .map(|task| (&*task.series, task.range)),
        )
        .await?;
    }
    if device_days::applies(target, table) && !target.reader().roster().await?.is_empty() {
        let events = table.with_lifetimes();
        let summariser = Summariser::new(target, &events, pass)?;
        for run in summariser.runs_of_days(&tasks).await? {
            summariser
                .summarise_run(&tasks, &Extents::new(), &run)
                .await?;
        }
        summariser.enrol(tasks.iter()).await?;
    }
    Ok(outcome)
}
