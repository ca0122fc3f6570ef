//! Brings one month of one field's records in line with what its raw rows give.

use std::sync::Arc;

use anyhow::Result;

use super::pass::{Outcome, Pass, Task};
use super::records::{NewDay, Records, StoredDay, StoredDays, hours_of_day};
use super::sighting::Sighting;
use super::verdict::{Circumstances, Evidence, Verdict, judge};
use crate::jobs::reader::JobReader;
use crate::readings::hour::Hour;
use crate::store::Stamp;
use crate::table::Table;
use crate::tiers::expiry::Expiry;
use crate::tiers::pack::pack;
use crate::tiers::receipt::{Receipt, hour_of_day};
use crate::time::{DAY, HOUR, TimeRange};

/// Whole hours that vanish are no false readings, once they are this many.
const MANY_EMPTIED_HOURS: usize = 3;
/// Rows that span no more than this may have come late into an emptied table. They must not make all
/// that follows them look deleted.
const STRAGGLERS: i64 = HOUR;

pub struct FieldMonth<'a> {
    pub reader: &'a JobReader,
    pub table: &'a Arc<Table>,
    pub task: &'a Task,
    pub pass: Pass,
    pub sighting: &'a Sighting,
    pub field: usize,
    pub records: &'a Records<'a>,
    pub stored: StoredDays,
}

/// What a day takes.
#[derive(PartialEq)]
enum Need {
    Nothing,
    /// It has neither raw rows nor a receipt, but perhaps hours that can be packed.
    Packing,
    Judging,
}

#[derive(Default)]
pub struct Followed {
    pub outcome: Outcome,
    /// `Some` if deleted rows wait, and then whether they are many.
    pub loss: Option<bool>,
}

impl FieldMonth<'_> {
    fn part_of(&self, day: i64) -> TimeRange {
        TimeRange::new(day, day + DAY).intersect(self.task.range)
    }

    fn is_recorded(&self, day: i64) -> bool {
        self.task
            .extent
            .records
            .iter()
            .any(|records| records.overlaps(self.part_of(day)))
    }

    fn need_of(&self, day: i64) -> Need {
        let stored = self.stored.get(&day);
        let receipt = stored.and_then(|stored| stored.receipt.as_ref());
        if self.sighting.days.contains(&day) {
            let is_unchanged = self.pass.trusts_receipts
                && stored.is_some_and(|stored| self.is_unchanged(day, stored));
            return if is_unchanged {
                Need::Nothing
            } else {
                Need::Judging
            };
        }
        let is_sound = stored.is_some_and(|stored| stored.has_sound_pack(day));
        let is_held = receipt.is_some_and(|receipt| receipt.hours.contains(&Expiry::Held));
        let is_forced = self
            .pass
            .forced
            .is_some_and(|forced| is_held || forced.overlaps(self.part_of(day)));
        let is_at_rest = |receipt: &Receipt| {
            is_sound && receipt.is_complete && !receipt.promises_rows(self.sighting.during.to)
        };
        match receipt {
            _ if is_forced && self.is_recorded(day) => Need::Judging,
            Some(receipt) if !is_at_rest(receipt) => Need::Judging,
            None if !is_sound && self.is_recorded(day) => Need::Packing,
            _ => Need::Nothing,
        }
    }

    /// A pack has all that its hours have, so it serves as their digest.
    fn is_unchanged(&self, day: i64, stored: &StoredDay) -> bool {
        let (hours, expiries) = self.sighting.hours(self.field, self.part_of(day));
        let vouches =
            |receipt: &Receipt| receipt.is_complete && self.stand_for(&receipt.hours, &expiries);
        self.task
            .extent
            .records
            .iter()
            .any(|records| records.contains(day))
            && stored.receipt.as_ref().is_some_and(vouches)
            && pack(&hours).is_some_and(|pack| pack == stored.pack)
    }

    fn stand_for(&self, stored: &[Expiry], fresh: &[Expiry]) -> bool {
        let duration = self.sighting.during.len();
        stored
            .iter()
            .zip(fresh)
            .all(|(stored, &fresh)| stored.stands_for(fresh, duration))
    }

    pub async fn follow(mut self, stamp: Stamp) -> Result<Followed> {
        let all = self.task.range.whole_days();
        let needs: Vec<(i64, Need)> = (all.from..all.to)
            .step_by(DAY as usize)
            .map(|day| (day, self.need_of(day)))
            .collect();
        let days_that_need = |wanted: Need| {
            Vec::from_iter(
                needs
                    .iter()
                    .filter(|(_, need)| *need == wanted)
                    .map(|&(day, _)| day),
            )
        };
        let mut followed = Followed::default();
        followed.outcome.packed_days = self
            .records
            .repack(&days_that_need(Need::Packing), &self.stored, stamp)
            .await?;

        let due = days_that_need(Need::Judging);
        let Some(range) = due
            .iter()
            .map(|&day| TimeRange::new(day, day + DAY))
            .reduce(TimeRange::hull)
        else {
            return Ok(followed);
        };
        let is_new = self.stored.is_empty() && !due.iter().any(|&day| self.is_recorded(day));
        let typed = if is_new {
            Vec::new()
        } else {
            self.records.hours(range).await?
        };
        let mut past = None;
        if due.iter().any(|&day| self.has_shrunk(day, &typed)) {
            // Another job may have written those hours meanwhile, and their receipts before them.
            self.stored = self.records.days(range).await?;
            past = self
                .task
                .past(self.reader, self.table, self.task.range.from, STRAGGLERS)
                .await?;
        }
        let (mut new_days, mut emptied) = (Vec::new(), 0);
        for day in due {
            let earlier = past
                .into_iter()
                .chain(self.sighting.span_before(day))
                .reduce(TimeRange::hull);
            let is_oldest = earlier.is_none_or(|earlier| earlier.len() <= STRAGGLERS);
            let typed = hours_of_day(&typed, day);
            let recorded = self.recorded(day, typed);
            if recorded.is_empty() && !self.sighting.days.contains(&day) {
                continue;
            }
            let verdict = self.judge(day, &recorded, is_oldest);
            followed.outcome.kept += verdict.kept;
            emptied += verdict.emptied;
            if verdict.waiting > 0 {
                let is_large = verdict.has_lost_much || emptied >= MANY_EMPTIED_HOURS;
                followed.loss = followed.loss.max(Some(is_large));
            }
            let new = self.new_day(day, recorded, verdict);
            new_days.extend(self.if_changed(new, typed, &mut followed.outcome));
        }
        self.records.store(&new_days, stamp).await?;
        Ok(followed)
    }

    /// The pack stands in for hours that a killed job never wrote, or that have been lost.
    fn recorded(&self, day: i64, typed: &[Hour]) -> Vec<Hour> {
        match self.stored.get(&day) {
            Some(stored) if typed.is_empty() => stored.hours(day),
            _ => typed.to_vec(),
        }
    }

    fn has_shrunk(&self, day: i64, typed: &[Hour]) -> bool {
        let recorded = self.recorded(day, hours_of_day(typed, day));
        let (seen, _) = self.sighting.hours(self.field, self.part_of(day));
        seen.iter().any(|seen| {
            hour_at(&recorded, seen.start).is_some_and(|old| old.row_count() > seen.row_count())
        })
    }

    fn receipt(&self, day: i64) -> &Receipt {
        let stored = self
            .stored
            .get(&day)
            .and_then(|stored| stored.receipt.as_ref());
        stored.unwrap_or(&Receipt::NONE)
    }

    fn judge(&self, day: i64, recorded: &[Hour], is_oldest: bool) -> Verdict {
        let (seen, expiries) = self.sighting.hours(self.field, self.part_of(day));
        let evidence = seen.iter().zip(expiries).map(|(seen, expiry)| Evidence {
            seen,
            expiry,
            recorded: hour_at(recorded, seen.start),
            promised: self.receipt(day).hours[hour_of_day(seen.start)],
        });
        let circumstances = Circumstances {
            pass: self.pass,
            now: self.sighting.during.to,
            is_oldest,
        };
        judge(&Vec::from_iter(evidence), circumstances)
    }

    /// The hours outside the task's range stay as they are recorded.
    fn new_day(&self, day: i64, mut whole: Vec<Hour>, verdict: Verdict) -> NewDay {
        let part = self.part_of(day);
        let mut receipt = Receipt {
            is_complete: part.len() == DAY,
            ..self.receipt(day).clone()
        };
        let mut hours = Vec::new();
        for (hour, expiry) in verdict.hours {
            receipt.hours[hour_of_day(hour.start)] = expiry;
            hours.push(hour);
        }
        whole.retain(|hour| !part.contains(hour.start));
        whole.extend_from_slice(&hours);
        whole.sort_by_key(|hour| hour.start);
        NewDay {
            start: day,
            hours,
            pack: pack(&whole).unwrap_or_default(),
            receipt,
        }
    }

    /// Counts what differs from the stored day.
    fn if_changed(&self, new: NewDay, typed: &[Hour], outcome: &mut Outcome) -> Option<NewDay> {
        let is_changed = |hour: &&Hour| hour_at(typed, hour.start) != Some(hour);
        let written = new.hours.iter().filter(is_changed).count();
        let has_new_pack = new.pack
            != self
                .stored
                .get(&new.start)
                .map_or(&[][..], |stored| &stored.pack);
        outcome.written += written;
        outcome.packed_days += usize::from(has_new_pack && !new.pack.is_empty());
        let old = self.receipt(new.start);
        let has_new_receipt = (new.receipt.is_complete && !old.is_complete)
            || !self.stand_for(&old.hours, &new.receipt.hours);
        (written > 0 || has_new_pack || has_new_receipt).then_some(new)
    }
}

fn hour_at(hours: &[Hour], start: i64) -> Option<&Hour> {
    hours.iter().find(|hour| hour.start == start)
}
