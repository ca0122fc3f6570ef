//! Brings one month of one field's records in line with what its raw rows give.

use std::sync::Arc;

use anyhow::Result;

use super::fate::is_intact;
use super::pass::{Loss, Outcome, Pass, Task};
use super::records::{NewDay, Records, StoredDay, StoredDays, hours_of_day};
use super::sighting::Sighting;
use super::verdict::{Circumstances, Evidence, Verdict, judge};
use crate::jobs::reader::JobReader;
use crate::readings::hour::Hour;
use crate::store::Stamp;
use crate::table::Table;
use crate::table::column::Field;
use crate::tiers::expiry::Expiry;
use crate::tiers::pack::pack;
use crate::tiers::receipt::{Receipt, hour_of_day};
use crate::time::{DAY, HOUR, TimeRange, floor_to};

/// Whole hours that vanish are no false readings, once they are this many.
const MANY_EMPTIED_HOURS: usize = 3;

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

    pub async fn follow(mut self, stamp: Stamp) -> Result<Outcome> {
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
        let mut outcome = Outcome::default();
        outcome.packed_days += self
            .records
            .repack(&days_that_need(Need::Packing), &self.stored, stamp)
            .await?;

        let due = days_that_need(Need::Judging);
        let Some(range) = due
            .iter()
            .map(|&day| TimeRange::new(day, day + DAY))
            .reduce(TimeRange::hull)
        else {
            return Ok(outcome);
        };
        let is_new = self.stored.is_empty() && !due.iter().any(|&day| self.is_recorded(day));
        let typed = if is_new {
            Vec::new()
        } else {
            self.records.hours(range).await?
        };
        // Whether a day is the oldest matters only where rows have gone.
        let mut has_past = true;
        if due.iter().any(|&day| self.has_shrunk(day, &typed)) {
            // Another job may have written those hours meanwhile, and their receipts before them.
            self.stored = self.records.days(all).await?;
            has_past = self.has_intact_day_before(all.from).await?;
        }
        let (mut new_days, mut emptied) = (Vec::new(), 0);
        for day in due {
            let is_oldest = !has_past
                && !self
                    .sighting
                    .days
                    .range(..day)
                    .any(|&earlier| self.is_intact(self.sighting, &self.stored, earlier));
            let typed = hours_of_day(&typed, day);
            let recorded = self.recorded(day, typed);
            if recorded.is_empty() && !self.sighting.days.contains(&day) {
                continue;
            }
            let verdict = self.judge(day, &recorded, is_oldest);
            outcome.kept += verdict.kept;
            emptied += verdict.emptied;
            if verdict.is_newly_trimmed {
                outcome.trims = vec![(self.task.series.clone(), day + DAY)];
            }
            if verdict.waiting > 0 {
                let is_large = verdict.has_lost_much || emptied >= MANY_EMPTIED_HOURS;
                outcome
                    .losses
                    .push(Loss::new(self.task, self.part_of(day), is_large));
            }
            let new = self.new_day(day, recorded, verdict);
            new_days.extend(self.if_changed(new, typed, &mut outcome));
        }
        self.records.store(&new_days, stamp).await?;
        Ok(outcome)
    }

    fn is_intact(&self, sighting: &Sighting, stored: &StoredDays, day: i64) -> bool {
        let recorded = stored
            .get(&day)
            .map(|stored| stored.hours(day))
            .unwrap_or_default();
        is_intact(
            sighting.rows_on(self.field, day),
            recorded.iter().map(Hour::row_count).sum(),
        )
    }

    async fn has_intact_day_before(&self, start: i64) -> Result<bool> {
        let fields: Vec<Field> = self.table.numeric_fields().collect();
        let mut end = start;
        while let Some(newest) = self
            .task
            .newest_before(self.reader, self.table, (start, end))
            .await?
        {
            end = floor_to(newest, DAY);
            let day = TimeRange::new(end, end + DAY);
            let sighting =
                Sighting::read(self.reader, self.table, &self.task.series, &fields, day).await?;
            if self.is_intact(&sighting, &self.records.days(day).await?, end) {
                return Ok(true);
            }
        }
        Ok(false)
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
            hour_at(&recorded, seen.start).is_some_and(|old| seen.has_lost_rows_of(old))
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
            was_enclosed: [-HOUR, HOUR].iter().all(|side| {
                hour_at(recorded, seen.start + side).is_some_and(|hour| hour.row_count() > 0)
            }),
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
