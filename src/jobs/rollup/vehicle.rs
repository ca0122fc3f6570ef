//! Brings some days of one vehicle in line with its events, by the rules that hours follow.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use futures::TryStreamExt;

use super::fate::{Fate, Gone, is_intact};
use super::losses::is_much;
use super::pass::{Loss, Pass, Task};
use crate::fleet::days::device_days::DeviceDay;
use crate::fleet::days::receipt::DayReceipt;
use crate::fleet::days::totals::DayTotals;
use crate::fleet::judge::context::Context;
use crate::fleet::settings::Fleet;
use crate::jobs::digest::Digest;
use crate::jobs::reader::JobReader;
use crate::table::Table;
use crate::table::batch::Batch;
use crate::table::key::SeriesKey;
use crate::tiers::expiry::Expiry;
use crate::time::{self, ALL_TIME, Order, TimeRange};

/// Whose settings and rules made a row.
#[derive(Clone, Copy, PartialEq)]
pub enum Maker {
    Current,
    /// Format 2, with today's settings.
    Format2,
    Other,
}

#[derive(Clone)]
pub struct RecordedDay {
    pub totals: DayTotals,
    pub receipt: DayReceipt,
    pub maker: Maker,
}

/// By their starts.
pub type RecordedDays = BTreeMap<i64, RecordedDay>;

pub enum Change {
    New(DayTotals, DayReceipt),
    Replaced(DayTotals, DayReceipt),
    Receipt(DayReceipt),
}

impl Change {
    pub fn receipt(&self) -> DayReceipt {
        let (Self::New(_, receipt) | Self::Replaced(_, receipt) | Self::Receipt(receipt)) = self;
        *receipt
    }
}

#[derive(Default)]
pub struct Followed {
    pub changes: Vec<(i64, Change)>,
    pub losses: Vec<Loss>,
}

pub struct VehicleDays<'a> {
    pub reader: &'a JobReader,
    /// It reads its lifetimes.
    pub events: &'a Arc<Table>,
    pub fleet: &'a Fleet,
    pub task: &'a Task,
    pub pass: Pass,
    /// They reach back as far as the context of the first day that is followed.
    pub recorded: RecordedDays,
    /// The table of days, and the fleet's key in it.
    pub stored_in: (&'a Arc<Table>, &'a Arc<SeriesKey>),
}

impl VehicleDays<'_> {
    /// The range is whole days of the fleet.
    pub async fn follow(mut self, range: TimeRange) -> Result<Followed> {
        let began = time::now();
        let mut receipts = BTreeMap::new();
        let see = |batch: &Batch| self.note_events(batch, began, &mut receipts);
        let days = self
            .reader
            .days(self.events, &self.task.series, self.fleet, range, see)
            .await?;
        let duration = time::now() - began;
        let mut followed = Followed::default();
        let is_in_doubt = |(day, totals): &(TimeRange, DayTotals)| {
            self.recorded
                .get(&day.from)
                .is_some_and(|old| old.totals != *totals)
        };
        let mut has_past =
            days.iter().any(is_in_doubt) && self.has_intact_day_before(range.from).await?;
        for (day, totals) in days {
            let receipt = receipts
                .get(&day.from)
                .map_or(DayReceipt::NO_EVENTS, |(receipt, _)| *receipt);
            let is_oldest = !has_past;
            has_past |= is_intact(
                totals.events,
                self.recorded
                    .get(&day.from)
                    .map_or(0, |old| old.totals.events),
            );
            let Some(old) = self.recorded.get(&day.from).cloned() else {
                followed.changes.extend(
                    (totals.events > 0).then_some((day.from, Change::New(totals, receipt))),
                );
                continue;
            };
            let is_vouched_for = old.receipt.expiry.stands_for(receipt.expiry, duration)
                && old.receipt.digest == receipt.digest;
            let new_receipt = (!is_vouched_for).then_some(Change::Receipt(receipt));
            let change = if totals.events < old.totals.events {
                self.after_a_loss((day, is_oldest), &old, (totals, receipt), &mut followed)
            } else if totals == old.totals && old.maker == Maker::Current {
                new_receipt
            } else if !is_the_same_drive(&old, &totals, receipt)
                || !self.has_lost_context(day, is_oldest)
            {
                Some(Change::Replaced(totals, receipt))
            } else if old.maker == Maker::Current {
                // The night's dwell and fuel have gone with the day before.
                new_receipt
            } else {
                Some(Change::Replaced(old.totals, receipt))
            };
            followed
                .changes
                .extend(change.map(|change| (day.from, change)));
        }
        Ok(followed)
    }

    fn note_events(
        &self,
        batch: &Batch,
        read_from: i64,
        receipts: &mut BTreeMap<i64, (DayReceipt, Digest)>,
    ) {
        let grid = self.fleet.days(ALL_TIME);
        let lifetimes = self.events.all_lifetimes();
        let mut unseen = batch.clone();
        while let Some(&first) = unseen.times().first() {
            let of_day = unseen.take_through(grid.end_of(first) - 1, Order::Asc);
            let blank = || {
                (
                    DayReceipt {
                        expiry: Expiry::Never,
                        first,
                        ..DayReceipt::NONE
                    },
                    Digest::new(self.events),
                )
            };
            let (receipt, digest) = receipts.entry(grid.start_of(first)).or_insert_with(blank);
            digest.add((0, &self.task.series), &of_day);
            receipt.digest = digest.number();
            receipt.expiry = receipt
                .expiry
                .min(Expiry::of_rows(&of_day, &lifetimes, read_from));
            receipt.last = of_day.final_time(Order::Asc).unwrap_or(first);
        }
    }

    async fn has_intact_day_before(&self, start: i64) -> Result<bool> {
        let (grid, device) = (self.fleet.days(ALL_TIME), &self.task.series);
        let mut end = start;
        while let Some(newest) = self
            .task
            .newest_before(self.reader, self.events, (start, end))
            .await?
        {
            end = grid.start_of(newest);
            let day = TimeRange::new(end, grid.end_of(newest));
            let batches = self.reader.raw_rows(self.events, device, day);
            let living = batches
                .try_fold(0, async |rows, batch| Ok(rows + batch.len() as i64))
                .await?;
            let mut recorded = self.recorded.get(&end).map(|old| old.totals.events);
            if recorded.is_none() {
                let (table, key) = self.stored_in;
                let take = |row: DeviceDay<'_>| {
                    recorded =
                        recorded.or((row.device == device.texts[0]).then_some(row.totals.events))
                };
                self.reader.each_stored_day(table, key, day, take).await?;
            }
            if is_intact(living, recorded.unwrap_or(0)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether events that shaped a day have gone without anybody deleting them.
    fn has_lost_context(&self, day: TimeRange, is_oldest: bool) -> bool {
        let grid = self.fleet.days(ALL_TIME);
        let earlier = self
            .recorded
            .range(grid.start_of(day.from - Context::reach(self.fleet))..day.from);
        let Some((_, nearest)) = earlier.rev().find(|(_, earlier)| earlier.totals.events > 0)
        else {
            return false;
        };
        let may_be_gone = !nearest.receipt.expiry.is_ahead(time::now());
        let was_seen = nearest.receipt != DayReceipt::NONE;
        (may_be_gone && was_seen) || is_oldest
    }

    fn after_a_loss(
        &mut self,
        (day, is_oldest): (TimeRange, bool),
        old: &RecordedDay,
        (totals, seen): (DayTotals, DayReceipt),
        followed: &mut Followed,
    ) -> Option<Change> {
        let then = old.receipt;
        // Another writer or another config may have counted events that this one does not see.
        let is_comparable =
            old.maker != Maker::Other || matches!(then.expiry, Expiry::Trimmed | Expiry::Held);
        let spans_the_day =
            totals.events > 1 && 4 * (seen.last - seen.first) >= 3 * (then.last - then.first);
        let has_lost_its_start = seen.first > then.first && seen.last >= then.last;
        let gone = Gone {
            range: day,
            promised: if is_comparable {
                then.expiry
            } else {
                Expiry::Unknown
            },
            is_oldest,
            has_rows: totals.events > 0,
            looks_trimmed: totals.events <= 1
                || has_lost_its_start
                || (seen.first != then.first && !spans_the_day),
            // A day's totals cannot show that its events are others.
            is_refilled: false,
        };
        match gone.fate(self.pass, time::now()) {
            Fate::Follows => {
                self.recorded.remove(&day.from);
                Some(Change::Replaced(totals, seen))
            }
            Fate::Stays(Expiry::Unknown) => None,
            Fate::Stays(reason) => self
                .mark(day, reason)
                .filter(|&now| now != then)
                .map(Change::Receipt),
            Fate::Waits => {
                // A lost disk takes whole days or their ends, and does not thin them out.
                let is_large =
                    !spans_the_day && is_much(old.totals.events - totals.events, old.totals.events);
                let with_those_it_shapes =
                    TimeRange::new(day.from, day.to + Context::reach(self.fleet));
                followed
                    .losses
                    .push(Loss::new(self.task, with_those_it_shapes, is_large));
                // Until that is settled, those keep what this one gave them.
                self.mark(day, Expiry::Held);
                None
            }
        }
    }

    fn mark(&mut self, day: TimeRange, expiry: Expiry) -> Option<DayReceipt> {
        let recorded = self.recorded.get_mut(&day.from)?;
        recorded.receipt.expiry = expiry;
        Some(recorded.receipt)
    }
}

/// Whether nothing but the loss of its context can have changed a day. For a day of format 2, that
/// includes the rules for faulty trackers, which it lacked.
fn is_the_same_drive(old: &RecordedDay, new: &DayTotals, seen: DayReceipt) -> bool {
    old.totals.events == new.events
        && match old.maker {
            Maker::Current => old.receipt == DayReceipt::NONE || old.receipt.digest == seen.digest,
            Maker::Format2 => (old.totals.distance_m - new.distance_m).abs() < 1.0,
            Maker::Other => false,
        }
}
