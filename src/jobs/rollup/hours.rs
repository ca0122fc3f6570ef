//! Hourly rollups and seals, a series and a month at a time.

use std::cmp::Reverse;
use std::sync::Arc;

use anyhow::Result;
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt, stream};

use super::month::FieldMonth;
use super::pass::{Loss, Outcome, Pass, Task};
use super::records::{Records, StoredDays};
use super::sealer::Sealer;
use super::sighting::{Sighter, Sighting};
use crate::jobs::reader::{JobReader, LONG_SILENCE};
use crate::jobs::{Progress, Target};
use crate::readings::hour::Hour;
use crate::store::Stamp;
use crate::table::Table;
use crate::table::column::Field;
use crate::tiers::checkpoints::Extent;
use crate::tiers::hourly_rollups;
use crate::time::grid::Grid;
use crate::time::period::Period;
use crate::time::zone::Tz;
use crate::time::{self, DAY, TimeRange, union};

const MONTHS_AT_ONCE: usize = 16;

/// What is done with each month.
#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Follow,
    /// For `load`, which leaves alone what was never rolled up.
    FollowIfRecorded,
    Repack,
}

/// Cuts tasks into UTC months, and leaves out those with nothing to look at. The newest come first,
/// so that recent charts are the first to get quick.
pub fn months(tasks: &[Task]) -> Vec<Task> {
    let mut months = Vec::new();
    for task in tasks {
        let Extent {
            rows,
            records,
            seals,
        } = &task.extent;
        let busy = rows
            .iter()
            .chain(records.iter().chain(seals).filter(|_| !task.only_holes));
        for range in union(busy.map(|range| range.whole_days().intersect(task.range))) {
            let grid = Grid {
                range,
                step: Some(Period::MONTH),
                tz: Tz::UTC,
            };
            months.extend(grid.windows().map(|range| {
                let within = |ranges: &[TimeRange], outer: TimeRange| {
                    union(ranges.iter().map(|range| range.intersect(outer)))
                };
                let extent = Extent {
                    rows: within(rows, TimeRange::new(range.from - LONG_SILENCE, range.to)),
                    records: within(records, range),
                    seals: Vec::new(),
                };
                Task {
                    series: task.series.clone(),
                    range,
                    extent,
                    only_holes: task.only_holes,
                }
            }));
        }
    }
    months.sort_by_key(|month| Reverse(month.range.to));
    months
}

/// The table must read its lifetimes.
pub async fn work_on(
    target: &Target,
    table: &Arc<Table>,
    months: &[Task],
    (action, pass): (Action, Pass),
    progress: &Progress,
) -> Result<Outcome> {
    let roller = Roller {
        target,
        reader: target.reader(),
        table,
        fields: table
            .numeric_fields()
            .filter(|_| table.is_rolled_up)
            .collect(),
        pass,
    };
    let work = months.iter().map(|month| roller.work_on(month, action));
    let mut outcomes = stream::iter(work).buffer_unordered(MONTHS_AT_ONCE);
    let mut total = Outcome::default();
    while let Some(outcome) = outcomes.try_next().await? {
        total += outcome;
        progress.step();
    }
    Ok(total)
}

struct Roller<'a> {
    target: &'a Target,
    reader: JobReader,
    table: &'a Arc<Table>,
    fields: Vec<Field>,
    pass: Pass,
}

impl Roller<'_> {
    async fn work_on(&self, task: &Task, action: Action) -> Result<Outcome> {
        let stamp = Stamp::now();
        let of_field = |field: &Field| {
            Records::new(
                self.target,
                &self.reader,
                hourly_rollups::key(self.table, &task.series, &field.name),
            )
        };
        let records: Vec<Records<'_>> = self.fields.iter().map(of_field).collect::<Result<_>>()?;
        let stored = try_join_all(records.iter().map(|records| records.days(task.range))).await?;
        // This is about its hours. Its seals are looked at in any case.
        let is_due = match action {
            Action::Repack => return repack(task, &records, &stored, stamp).await,
            Action::FollowIfRecorded => is_recorded(task, &records, &stored).await?,
            Action::Follow if self.fields.is_empty() => false,
            Action::Follow => !task.only_holes || self.has_filled_hole(task, &stored).await?,
        };

        if !is_due && task.only_holes {
            return Ok(Outcome::default());
        }
        let mut sealer = self.sealer(task, &stored, stamp).await?;
        let ranges = if is_due {
            ranges_to_read(task, &stored)
        } else {
            Vec::new()
        };
        let sighting = &self.read(task, &ranges, &mut sealer).await?;
        if is_due && action == Action::FollowIfRecorded {
            sealer.forestall_older_jobs().await?;
        }
        let sealed = sealer.finish().await?;
        let mut outcome = Outcome {
            sealed_days: sealed.days,
            ..Outcome::default()
        };
        if !is_due {
            return Ok(outcome);
        }
        let of_fields = records
            .iter()
            .zip(stored)
            .enumerate()
            .map(|(field, (records, stored))| {
                let month = FieldMonth {
                    reader: &self.reader,
                    table: self.table,
                    task,
                    pass: self.pass,
                    sighting,
                    field,
                    records,
                    stored,
                };
                month.follow(stamp)
            });
        for of_field in try_join_all(of_fields).await? {
            outcome += of_field;
        }
        outcome.losses = Vec::from_iter(outcome.losses.into_iter().reduce(Loss::joined));

        // The hours may have followed rows that had gone, or have shown that some have.
        let in_doubt = [
            sealed.withheld.filter(|_| outcome.written > 0),
            sealed.written.filter(|_| outcome.kept > 0),
        ];
        if let Some(range) = in_doubt.into_iter().flatten().reduce(TimeRange::hull) {
            outcome.sealed_days += self
                .seal_again(
                    Task {
                        range,
                        ..task.clone()
                    },
                    &records,
                )
                .await?;
        }
        Ok(outcome)
    }

    async fn sealer<'s>(
        &'s self,
        task: &'s Task,
        stored: &[StoredDays],
        stamp: Stamp,
    ) -> Result<Sealer<'s>> {
        Sealer::new(
            self.target,
            &self.reader,
            (self.table, task),
            self.pass,
            stored,
            stamp,
        )
        .await
    }

    /// One read of the raw rows serves the hours of `ranges`, and the seals.
    async fn read(
        &self,
        task: &Task,
        ranges: &[TimeRange],
        sealer: &mut Sealer<'_>,
    ) -> Result<Sighting> {
        let mut sighter = Sighter::new(self.table, &self.fields);
        for range in union(ranges.iter().chain(&sealer.days).copied()) {
            let mut batches = self.reader.raw_rows(self.table, &task.series, range);
            while let Some(batch) = batches.try_next().await? {
                ranges
                    .iter()
                    .for_each(|&range| sighter.add(batch.within(range)));
                sealer.add(&batch).await?;
            }
        }
        Ok(sighter.finish())
    }

    /// Returns how many days it sealed.
    async fn seal_again(&self, task: Task, records: &[Records<'_>]) -> Result<usize> {
        let stamp = Stamp::now();
        let stored = try_join_all(records.iter().map(|records| records.days(task.range))).await?;
        let mut sealer = self.sealer(&task, &stored, stamp).await?;
        self.read(&task, &[], &mut sealer).await?;
        Ok(sealer.finish().await?.days)
    }

    /// It goes by the field with the most readings, since one that is seldom sent is all holes.
    async fn has_filled_hole(&self, task: &Task, stored: &[StoredDays]) -> Result<bool> {
        let hours_of = |days: &StoredDays| {
            Vec::from_iter(days.iter().flat_map(|(&day, stored)| stored.hours(day)))
        };
        let of_fields = self.fields.iter().zip(stored.iter().map(hours_of));
        let Some((field, hours)) =
            of_fields.max_by_key(|(_, hours)| hours.iter().map(Hour::row_count).sum::<i64>())
        else {
            return Ok(false);
        };
        Ok(self
            .reader
            .has_filled_hole(self.table, &task.series, field, hours)
            .await?)
    }
}

/// A deleted partition escapes a walk, so it also reads each day whose receipt promises rows.
fn ranges_to_read(task: &Task, stored: &[StoredDays]) -> Vec<TimeRange> {
    let now = time::now();
    let promised = stored
        .iter()
        .flatten()
        .filter(|(_, day)| {
            day.receipt
                .as_ref()
                .is_some_and(|receipt| receipt.promises_rows(now))
        })
        .map(|(&day, _)| TimeRange::new(day, day + DAY));
    let walked = task.extent.rows.iter().map(|rows| rows.whole_days());
    union(
        walked
            .chain(promised)
            .map(|range| range.intersect(task.range)),
    )
}

async fn is_recorded(task: &Task, records: &[Records<'_>], stored: &[StoredDays]) -> Result<bool> {
    if stored.iter().any(|days| !days.is_empty()) {
        return Ok(true);
    }
    let hours = try_join_all(records.iter().map(|records| records.hours(task.range))).await?;
    Ok(hours.iter().any(|hours| !hours.is_empty()))
}

async fn repack(
    task: &Task,
    records: &[Records<'_>],
    stored: &[StoredDays],
    stamp: Stamp,
) -> Result<Outcome> {
    let all = task.range.whole_days();
    let days: Vec<i64> = (all.from..all.to).step_by(DAY as usize).collect();
    let packed = records
        .iter()
        .zip(stored)
        .map(|(records, stored)| records.repack(&days, stored, stamp));
    Ok(Outcome {
        packed_days: try_join_all(packed).await?.into_iter().sum(),
        ..Outcome::default()
    })
}
