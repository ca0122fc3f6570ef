//! The fleet's summarised days, and the roster of devices.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};

use super::pass::{Loss, Outcome, Pass, Task};
use super::vehicle::{Change, Followed, Maker, RecordedDay, RecordedDays, VehicleDays};
use crate::fleet::days::device_days::{self, DeviceDay, days_key};
use crate::fleet::days::fingerprint;
use crate::fleet::judge::context::Context;
use crate::jobs::Target;
use crate::jobs::reader::JobReader;
use crate::store::{Nulls, Stamp, Writing, write_series};
use crate::table::Table;
use crate::table::column::Role;
use crate::table::derived::{NamedCells, rows_of};
use crate::table::key::SeriesKey;
use crate::tiers::checkpoints::Extents;
use crate::tiers::roster::{DAY_IS_COMPLETE, ROSTER_TIME, roster_key};
use crate::time::{self, ALL_TIME, DAY, TimeRange, join_ranges, union};

const DEVICES_AT_ONCE: usize = 8;
/// Each device's events are read this many days at a time.
const DAYS_AT_ONCE: usize = 16;

/// By device. The marks of complete days are under `DAY_IS_COMPLETE`.
type Stored = HashMap<String, RecordedDays>;

pub(super) fn applies(target: &Target, table: &Arc<Table>) -> bool {
    let tables = &target.backend.tables;
    let has_positions = table
        .role(Role::Latitude)
        .and(table.role(Role::Longitude))
        .is_some();
    has_positions
        && tables.derived(&device_days::FORMAT).is_some()
        && tables
            .events
            .as_ref()
            .is_some_and(|events| Arc::ptr_eq(events, table))
}

/// An event can change the days next to its own.
fn reach_of(task: &Task, pass: Pass) -> TimeRange {
    task.range
        .widened(if pass.is_first_sight { 0 } else { DAY })
}

pub struct Summariser<'a> {
    target: &'a Target,
    reader: JobReader,
    /// It reads its lifetimes.
    events: &'a Arc<Table>,
    table: &'a Arc<Table>,
    series: Arc<SeriesKey>,
    made_with: i64,
    pass: Pass,
}

impl<'a> Summariser<'a> {
    pub fn new(target: &'a Target, events: &'a Arc<Table>, pass: Pass) -> Result<Self> {
        Ok(Self {
            target,
            reader: target.reader(),
            events,
            table: target.derived(&device_days::FORMAT)?,
            series: days_key(events, target.fleet.tz),
            made_with: fingerprint::of_fleet(events, &target.fleet),
            pass,
        })
    }

    /// The fleet's whole days that touch `range` and have settled.
    fn days(&self, range: TimeRange) -> Vec<TimeRange> {
        let (fleet, until) = (&self.target.fleet, self.pass.settled);
        let first = fleet.days(range).start_of(range.from);
        let days = fleet.days(TimeRange::new(first, until + 1)).windows();
        days.take_while(|day| !range.is_empty() && day.from < range.to && day.to <= until)
            .collect()
    }

    /// The days of some tasks, in runs that are summarised together. The newest come first.
    pub async fn runs_of_days(&self, tasks: &[Task]) -> Result<Vec<Vec<TimeRange>>> {
        // A day whose events have all been deleted escapes a walk of them.
        let has_past = |task: &Task| task.range.from == ALL_TIME.from && !task.only_holes;
        let summarised = if tasks.iter().any(has_past) {
            self.summarised().await?
        } else {
            Vec::new()
        };
        let busy = tasks.iter().flat_map(|task| {
            let records = if has_past(task) {
                &summarised
            } else {
                &task.extent.records
            };
            task.extent
                .rows
                .iter()
                .chain(records)
                .map(|range| range.intersect(reach_of(task, self.pass)))
        });
        let mut days: Vec<TimeRange> = union(busy)
            .into_iter()
            .flat_map(|range| self.days(range))
            .collect();
        days.dedup();
        let runs = days
            .chunk_by(|a, b| a.to == b.from)
            .flat_map(|days| days.chunks(DAYS_AT_ONCE));
        Ok(runs.map(<[TimeRange]>::to_vec).rev().collect())
    }

    /// Where the fleet has summaries.
    async fn summarised(&self) -> Result<Vec<TimeRange>> {
        let mut days = Vec::new();
        let note = |key: Arc<SeriesKey>, _, start: i64| {
            days.extend(
                (key == self.series)
                    .then(|| TimeRange::new(start, self.target.fleet.days(ALL_TIME).end_of(start))),
            );
        };
        self.reader
            .each_partition(self.table, ALL_TIME, note)
            .await?;
        Ok(union(days))
    }

    async fn stored(&self, range: TimeRange) -> Result<Stored> {
        let mut stored = Stored::new();
        let [_, of_format_2] = fingerprint::of_same_settings(self.events, &self.target.fleet);
        let keep = |row: DeviceDay<'_>| {
            let maker = match row.made_with {
                Some(made_with) if made_with == self.made_with => Maker::Current,
                Some(made_with) if made_with == of_format_2 => Maker::Format2,
                _ => Maker::Other,
            };
            let day = RecordedDay {
                totals: row.totals,
                receipt: row.receipt,
                maker,
            };
            stored
                .entry(row.device.to_owned())
                .or_default()
                .insert(row.day_start, day);
        };
        self.reader
            .each_stored_day(self.table, &self.series, range, keep)
            .await?;
        Ok(stored)
    }

    async fn write<'b>(
        &self,
        series: &SeriesKey,
        rows: impl Iterator<Item = (i64, NamedCells<'b>)>,
        writing: Writing,
    ) -> Result<()> {
        let rows = rows_of(self.table, rows);
        Ok(write_series(&*self.target.sink, self.table, series, rows, writing).await?)
    }

    async fn write_names<'b>(
        &self,
        series: &SeriesKey,
        names: impl Iterator<Item = (i64, &'b str)>,
    ) -> Result<()> {
        let rows = names.map(|(day, name)| device_days::name_row(day, name, self.made_with));
        self.write(series, rows, Nulls::Skip.into()).await
    }

    /// The part of a run that a task has to read.
    async fn due(
        &self,
        task: &Task,
        run: &[TimeRange],
        recorded: &RecordedDays,
    ) -> Result<Option<TimeRange>> {
        let days = run
            .iter()
            .copied()
            .filter(|day| day.overlaps(reach_of(task, self.pass)));
        if !task.only_holes {
            let now = time::now();
            let is_promised = |day: &TimeRange| {
                let is_due = |old: &RecordedDay| {
                    old.receipt.expiry.promises_rows(now) || self.pass.forced.is_some()
                };
                recorded.get(&day.from).is_some_and(is_due)
            };
            return Ok(days
                .filter(|day| task.may_have_rows_in(*day) || is_promised(day))
                .reduce(TimeRange::hull));
        }
        let is_a_hole = |day: &TimeRange| {
            recorded
                .get(&day.from)
                .is_none_or(|old| old.totals.events == 0)
        };
        let mut filled = Vec::new();
        for hole in join_ranges(days.filter(is_a_hole)) {
            if self
                .reader
                .newest_time(self.events, &task.series, hole)
                .await?
                .is_some()
            {
                filled.extend(self.days(hole.widened(1)));
            }
        }
        Ok(filled.into_iter().reduce(TimeRange::hull))
    }

    async fn follow<'t>(
        &self,
        task: &'t Task,
        run: &[TimeRange],
        stored: &Stored,
    ) -> Result<(&'t Task, Followed)> {
        let recorded = stored
            .get(&task.series.texts[0])
            .cloned()
            .unwrap_or_default();
        let Some(range) = self.due(task, run, &recorded).await? else {
            return Ok((task, Followed::default()));
        };
        let fleet = &self.target.fleet;
        let days = VehicleDays {
            reader: &self.reader,
            events: self.events,
            fleet,
            task,
            pass: self.pass,
            recorded,
            stored_in: (self.table, &self.series),
        };
        Ok((task, days.follow(range).await?))
    }

    /// A day is marked complete only once the row of every device that is known to have events is written.
    pub async fn summarise_run(
        &self,
        tasks: &[Task],
        known: &Extents,
        run: &[TimeRange],
    ) -> Result<Outcome> {
        let stamp = Stamp::now();
        let all = run
            .iter()
            .copied()
            .reduce(TimeRange::hull)
            .unwrap_or_default();
        let context = Context::reach(&self.target.fleet) + 2 * DAY;
        let stored = self
            .stored(TimeRange::new(all.from - context, all.to + 2 * DAY).intersect(ALL_TIME))
            .await?;
        let work: Vec<_> = tasks
            .iter()
            .map(|task| self.follow(task, run, &stored))
            .collect();
        let mut work = stream::iter(work).buffer_unordered(DEVICES_AT_ONCE);
        let (mut outcome, mut changes) = (Outcome::default(), Vec::new());
        while let Some((task, followed)) = work.try_next().await? {
            let device = task.series.texts[0].as_str();
            changes.extend(
                followed
                    .changes
                    .into_iter()
                    .map(|(day, change)| (day, device, change)),
            );
            outcome
                .losses
                .extend(followed.losses.into_iter().reduce(Loss::joined));
        }
        outcome.written = self.store(changes, stamp).await?;

        let marks = stored.get(DAY_IS_COMPLETE);
        let is_marked = |day: &TimeRange| {
            marks
                .and_then(|marks| marks.get(&day.from))
                .is_some_and(|mark| mark.maker == Maker::Current)
        };
        let complete = run
            .iter()
            .filter(|day| !is_marked(day) && has_everyone(tasks, known, **day, self.pass));
        self.write_names(
            &self.series,
            complete.map(|day| (day.from, DAY_IS_COMPLETE)),
        )
        .await?;
        Ok(outcome)
    }

    /// Returns how many rows have new totals.
    async fn store(&self, mut changes: Vec<(i64, &str, Change)>, stamp: Stamp) -> Result<usize> {
        changes.sort_by_key(|&(day, device, _)| (day, device));
        changes.dedup_by_key(|&mut (day, device, _)| (day, device));
        let receipts: Vec<Vec<u8>> = changes
            .iter()
            .map(|(_, _, change)| change.receipt().to_bytes())
            .collect();
        let (mut added, mut replaced, mut written) = (Vec::new(), Vec::new(), 0);
        for ((day, device, change), receipt) in changes.iter().zip(&receipts) {
            let row = |totals| device_days::row(*day, device, totals, self.made_with, receipt);
            written += usize::from(!matches!(change, Change::Receipt(_)));
            match change {
                Change::New(totals, _) => added.push(row(totals)),
                Change::Replaced(totals, _) => replaced.push(row(totals)),
                Change::Receipt(_) => added.push(device_days::receipt_row(*day, device, receipt)),
            }
        }
        // Should two jobs mix their cells in a new row, the next run finds that it differs.
        self.write(&self.series, added.into_iter(), stamp.into())
            .await?;
        self.write(
            &self.series,
            replaced.into_iter(),
            Writing {
                nulls: Nulls::Erase,
                ..stamp.into()
            },
        )
        .await?;
        Ok(written)
    }

    /// Adds the new devices whose whole past the tasks have covered to the roster. Call it once every
    /// run of days is done.
    pub async fn enrol_new(&self, tasks: &[Task]) -> Result<()> {
        let has_roster = !self.reader.roster().await?.is_empty();
        let settled = TimeRange::new(ALL_TIME.from, self.pass.settled);
        let is_whole = |task: &&Task| {
            let is_covered = |rows: &TimeRange| {
                !rows.overlaps(settled) || task.range.covers(rows.intersect(settled))
            };
            !has_roster || (!task.only_holes && task.extent.rows.iter().all(is_covered))
        };
        self.enrol(tasks.iter().filter(is_whole)).await
    }

    pub async fn enrol(&self, tasks: impl Iterator<Item = &Task>) -> Result<()> {
        let enrolled: BTreeSet<Arc<SeriesKey>> = self.reader.roster().await?.into_iter().collect();
        let devices = tasks.map(|task| &task.series);
        let new: BTreeSet<&str> = devices
            .filter(|device| !enrolled.contains(*device))
            .map(|device| device.texts[0].as_str())
            .collect();
        if new.is_empty() {
            return Ok(());
        }
        // The mark comes last, so that a half-written roster is never taken for the fleet.
        for names in [Vec::from_iter(new), vec![DAY_IS_COMPLETE]] {
            self.write_names(
                &roster_key(self.events),
                names.into_iter().map(|name| (ROSTER_TIME.from, name)),
            )
            .await?;
        }
        Ok(())
    }
}

/// Whether the tasks cover a day for every device that may have events on it. Nobody is known to `load`.
fn has_everyone(tasks: &[Task], known: &Extents, day: TimeRange, pass: Pass) -> bool {
    let covering = tasks
        .iter()
        .filter(|task| !task.only_holes && reach_of(task, pass).overlaps(day));
    let covered: BTreeSet<&Arc<SeriesKey>> = covering.map(|task| &task.series).collect();
    let mut present = known
        .iter()
        .filter(|(_, extent)| extent.rows.iter().any(|rows| rows.overlaps(day)));
    !known.is_empty() && present.all(|(device, _)| covered.contains(device))
}
