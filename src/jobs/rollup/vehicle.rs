//! Brings some days of one vehicle in line with its events, by the rules that hours follow.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;

use super::losses::is_much;
use super::pass::{Deletions, Pass, Task};
use crate::fleet::days::receipt::DayReceipt;
use crate::fleet::days::totals::DayTotals;
use crate::fleet::judge::context::Context;
use crate::fleet::settings::Fleet;
use crate::jobs::digest::Digest;
use crate::jobs::reader::JobReader;
use crate::table::Table;
use crate::table::batch::Batch;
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
    /// `Some` if deleted events wait, and then whether they are many.
    pub loss: Option<bool>,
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
        let mut past = None;
        if days.iter().any(is_in_doubt) {
            past = self
                .task
                .past(self.reader, self.events, range.from, 0)
                .await?;
        }
        for (day, totals) in days {
            let receipt = receipts
                .get(&day.from)
                .map_or(DayReceipt::NO_EVENTS, |(receipt, _)| *receipt);
            let before = past;
            let events = (totals.events > 0).then_some(TimeRange::new(receipt.first, receipt.last));
            past = past.into_iter().chain(events).reduce(TimeRange::hull);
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
                // A lone event may have come late into an emptied table.
                let is_oldest = before.is_none_or(TimeRange::is_empty);
                self.after_a_loss((day, is_oldest), &old, (totals, receipt), &mut followed)
            } else if totals == old.totals && old.maker == Maker::Current {
                new_receipt
            } else if !is_the_same_drive(&old, &totals, receipt)
                || !self.has_lost_context(day, before.is_none())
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
        let lifetimes =
            Vec::from_iter((self.events.columns.len()..).take(self.events.lifetimes.len()));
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
        let promised = if old.maker == Maker::Other && old.receipt.expiry > Expiry::Held {
            Expiry::Unknown
        } else {
            old.receipt.expiry
        };
        let was_trimmed = promised == Expiry::Trimmed;
        let is_forced = self
            .pass
            .forced
            .is_some_and(|forced| promised == Expiry::Held || forced.overlaps(day));
        if !is_forced && !was_trimmed && !promised.is_ahead(time::now()) {
            return None;
        }
        // A trim leaves the end of the day as it was. A lone event is no new filling of it.
        let looks_trimmed =
            totals.events <= 1 || (seen.first > old.receipt.first && seen.last >= old.receipt.last);
        let may_stay = if is_forced {
            totals.events == 0
        } else {
            looks_trimmed
        };
        let stays_as = if may_stay && (was_trimmed || is_oldest) {
            Expiry::Trimmed
        } else if self.pass.deletions == Deletions::Follow {
            self.recorded.remove(&day.from);
            return Some(Change::Replaced(totals, seen));
        } else if self.pass.deletions == Deletions::Hold {
            Expiry::Held
        } else {
            followed.loss = followed.loss.max(Some(is_much(
                old.totals.events - totals.events,
                old.totals.events,
            )));
            // Until that is settled, the next day keeps what this one gave it.
            self.mark(day, Expiry::Held);
            return None;
        };
        let receipt = self.mark(day, stays_as);
        receipt
            .filter(|&receipt| receipt != old.receipt)
            .map(Change::Receipt)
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
