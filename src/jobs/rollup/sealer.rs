//! Brings the seals of one month of one series in line with its raw rows.
//!
//! A seal is only a copy. Unlike a rollup, it follows every change and never outlives a row.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use futures::TryStreamExt;

use super::pass::{Pass, Sealing, Task};
use super::records::StoredDays;
use crate::engine::read::expiry::Tally;
use crate::jobs::Target;
use crate::jobs::digest::Digest;
use crate::jobs::reader::JobReader;
use crate::store::{Stamp, Writing};
use crate::table::Table;
use crate::table::batch::Batch;
use crate::table::derived::rows_of;
use crate::table::key::SeriesKey;
use crate::tiers::expiry::Expiry;
use crate::tiers::seal::cutting::{Cutter, Stretch};
use crate::tiers::seal::{Label, Seal, seal};
use crate::tiers::tiling::Expected;
use crate::tiers::{provenance, sealed_days};
use crate::time::{self, ALL_TIME, DAY, HOUR, Order, SECOND, TimeRange, floor_to, gaps, union};

/// How long a seal lives if its rows have no TTL: a few sweeps. So none stays wrong for ever if the job stops.
pub fn lease(sweep: i64) -> i64 {
    sweep.saturating_mul(4).clamp(28 * DAY, 365 * DAY)
}

#[derive(Default)]
pub struct Sealed {
    /// The days that have a new seal.
    pub days: usize,
    /// From the first to the last of those.
    pub written: Option<TimeRange>,
    /// From the first to the last of what got none because its rollups count rows that have gone.
    pub withheld: Option<TimeRange>,
}

pub struct Sealer<'a> {
    /// The whole days whose rows it must be given, in ascending time. It passes over any others.
    pub days: Vec<TimeRange>,
    /// All the closed days of its task.
    closed: TimeRange,
    target: &'a Target,
    /// It reads its lifetimes.
    raw: &'a Arc<Table>,
    series: &'a SeriesKey,
    pass: Pass,
    stamp: Stamp,
    began: i64,
    made_with: i64,
    /// The stored seals that have not yet been found right or replaced. A damaged one has no label.
    unchecked: BTreeMap<i64, Option<Label>>,
    /// By the hour, the most readings that a rollup has.
    recorded: BTreeMap<i64, i64>,
    tally: Tally,
    cutter: Cutter,
    written_days: BTreeSet<i64>,
    withheld: Option<TimeRange>,
}

impl<'a> Sealer<'a> {
    /// It works on every closed day that the task touches. `rolled` has the packs of each field.
    pub async fn new(
        target: &'a Target,
        reader: &JobReader,
        (raw, task): (&'a Arc<Table>, &'a Task),
        pass: Pass,
        rolled: &[StoredDays],
        stamp: Stamp,
    ) -> Result<Self> {
        let mut closed = task
            .range
            .whole_days()
            .intersect(TimeRange::new(ALL_TIME.from, floor_to(pass.settled, DAY)));
        let every_column = Vec::from_iter(0..raw.columns.len());
        let is_sound = |seal: &Seal| seal.rows(raw, &every_column).is_some();
        let mut unchecked = BTreeMap::new();
        if let Some(table) = target.backend.tables.derived(&sealed_days::FORMAT) {
            let mut pages = reader.raw_rows(table, &sealed_days::key(raw, &task.series), closed);
            while let Some(page) = pages.try_next().await? {
                unchecked
                    .extend(sealed_days::read(table, &page).map(|(since, seal)| {
                        (since, seal.filter(is_sound).map(|seal| seal.label))
                    }));
            }
        } else {
            closed.to = closed.from;
        }
        let sealed = unchecked
            .keys()
            .map(|&since| TimeRange::new(since, since + 1));
        let with_rows = task
            .extent
            .rows
            .iter()
            .copied()
            .filter(|_| pass.sealing == Sealing::All);
        let days = union(
            sealed
                .chain(with_rows)
                .map(|range| range.whole_days().intersect(closed)),
        );
        Ok(Self {
            recorded: recorded_readings(rolled, &days),
            days,
            closed,
            target,
            raw,
            series: &task.series,
            pass,
            stamp,
            began: time::now(),
            made_with: provenance::of_rows(raw),
            unchecked,
            tally: Tally::default(),
            cutter: Cutter::new(raw.columns.len()),
            written_days: BTreeSet::new(),
            withheld: None,
        })
    }

    pub async fn add(&mut self, batch: &Batch) -> Result<()> {
        for index in 0..self.days.len() {
            let rows = batch.within(self.days[index]);
            self.tally.count(&rows);
            for stretch in self.cutter.add(&rows) {
                self.follow(stretch).await?;
            }
        }
        Ok(())
    }

    /// A job that read a day before its rows changed may be about to give it its first seal. A deletion
    /// with a later stamp keeps that out.
    pub async fn forestall_older_jobs(&self) -> Result<()> {
        for range in gaps(self.closed, &self.days) {
            self.remove(range).await?;
        }
        Ok(())
    }

    /// Removes the seals that no rows have vouched for.
    pub async fn finish(mut self) -> Result<Sealed> {
        if let Some(stretch) = self.cutter.finish() {
            self.follow(stretch).await?;
        }
        let stale = self
            .unchecked
            .keys()
            .map(|&since| TimeRange::new(since, since + 1));
        for range in stale {
            self.remove(range).await?;
        }
        Ok(Sealed {
            days: self.written_days.len(),
            written: self
                .written_days
                .iter()
                .map(|&day| TimeRange::new(day, day + DAY))
                .reduce(TimeRange::hull),
            withheld: self.withheld,
        })
    }

    async fn follow(&mut self, stretch: Stretch) -> Result<()> {
        let range = stretch.range;
        if self.has_lost_rows(range) {
            // Reads look for expired rows only where there is no seal.
            self.withheld = Some(self.withheld.unwrap_or(range).hull(range));
            return Ok(());
        }
        let expiry = Expiry::of_rows(&stretch.rows, &self.raw.all_lifetimes(), self.began);
        let label = self.label(&stretch, expiry);
        let stored = Vec::from_iter(
            self.unchecked
                .range(range.from..range.to)
                .map(|(_, label)| *label),
        );
        if !matches!(stored[..], [Some(stored)] if self.stands_for(stored, label, expiry)) {
            if self.pass.sealing == Sealing::None {
                return Ok(());
            }
            let raw = self.raw.clone();
            let bytes = tokio::task::spawn_blocking(move || seal(&raw, label, &stretch)).await?;
            let lifetime_s = (label.expires - time::now()) / SECOND;
            let Some(bytes) = bytes.filter(|_| lifetime_s > 0) else {
                return Ok(());
            };
            // A whole day's seal simply overwrites another, and so needs no tombstone.
            let overwrites = range.len() == DAY
                && self
                    .unchecked
                    .range(range.from + 1..range.to)
                    .next()
                    .is_none();
            let writing = Writing {
                replaces: (!overwrites).then_some(range),
                lifetime_s: Some(lifetime_s),
                ..self.stamp.into()
            };
            self.write(range, Some(&bytes), writing).await?;
            self.written_days.insert(floor_to(range.from, DAY));
        }
        self.unchecked.retain(|&since, _| !range.contains(since));
        Ok(())
    }

    /// Whether an hour that ends within the range has fewer rows than a rollup counts.
    fn has_lost_rows(&self, range: TimeRange) -> bool {
        let mut hours = self
            .recorded
            .range(floor_to(range.from, HOUR)..floor_to(range.to, HOUR));
        hours.any(|(&start, &rows)| {
            self.tally.lacks(&Expected {
                range: TimeRange::new(start, start + HOUR),
                rows,
            })
        })
    }

    fn label(&self, stretch: &Stretch, expiry: Expiry) -> Label {
        let mut digest = Digest::new(self.raw);
        digest.add((0, self.series), &stretch.rows);
        Label {
            range: stretch.range,
            made_with: self.made_with,
            digest: digest.number(),
            expires: match expiry {
                Expiry::At(second) => i64::from(second) * SECOND,
                _ => self.began + self.pass.lease,
            },
        }
    }

    /// A lease is renewed once half of it has passed.
    fn stands_for(&self, stored: Label, fresh: Label, expiry: Expiry) -> bool {
        let lives_as_long = match expiry {
            Expiry::At(_) => Expiry::At((stored.expires / SECOND) as u32)
                .stands_for(expiry, time::now() - self.began),
            _ => stored.expires >= fresh.expires - self.pass.lease / 2,
        };
        lives_as_long
            && Label {
                expires: fresh.expires,
                ..stored
            } == fresh
    }

    async fn remove(&self, range: TimeRange) -> Result<()> {
        self.write(
            range,
            None,
            Writing {
                replaces: Some(range),
                ..self.stamp.into()
            },
        )
        .await
    }

    async fn write(&self, range: TimeRange, seal: Option<&[u8]>, writing: Writing) -> Result<()> {
        let table = self.target.derived(&sealed_days::FORMAT)?;
        let key = sealed_days::key(self.raw, self.series);
        for (month, _) in table.buckets(range, Order::Asc) {
            let rows = rows_of(table, seal.map(|seal| sealed_days::row(range.from, seal)));
            self.target
                .sink
                .write(table, table.partition_key(&key, &month, 0), rows, writing)
                .await?;
        }
        Ok(())
    }
}

fn recorded_readings(rolled: &[StoredDays], days: &[TimeRange]) -> BTreeMap<i64, i64> {
    let mut most: BTreeMap<i64, i64> = BTreeMap::new();
    let wanted = rolled
        .iter()
        .flatten()
        .filter(|&(&day, _)| days.iter().any(|days| days.contains(day)));
    for hour in wanted.flat_map(|(&day, stored)| stored.hours(day)) {
        let readings = most.entry(hour.start).or_default();
        *readings = hour.summary.count.max(*readings);
    }
    most
}
