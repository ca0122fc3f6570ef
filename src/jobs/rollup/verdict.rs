//! Which of a day's hours follow their raw rows, and which outlive them.

use super::fate::{Fate, Gone};
use super::losses::is_much;
use super::pass::Pass;
use crate::readings::Reading;
use crate::readings::hour::Hour;
use crate::tiers::rolling::joined;

use crate::tiers::expiry::Expiry;

/// One hour of one field.
pub struct Evidence<'a> {
    /// What the raw rows give now, and when they expire.
    pub seen: &'a Hour,
    pub expiry: Expiry,
    /// What the job stored earlier, and what it knew of those rows.
    pub recorded: Option<&'a Hour>,
    pub promised: Expiry,
    /// Whether the hours on both sides had readings too.
    pub was_enclosed: bool,
}

pub struct Circumstances {
    pub pass: Pass,
    /// A time after the raw rows were read.
    pub now: i64,
    /// Whether no earlier day of the series still has most of its rows.
    pub is_oldest: bool,
}

#[derive(Default)]
pub struct Verdict {
    /// What to store for each hour.
    pub hours: Vec<(Hour, Expiry)>,
    /// The hours that outlive their raw rows.
    pub kept: usize,
    /// The hours that wait for `Deletions::Follow`, and those of them that have no row left.
    pub waiting: usize,
    pub emptied: usize,
    pub has_lost_much: bool,
    pub is_newly_trimmed: bool,
}

impl Evidence<'_> {
    fn recorded_rows(&self) -> i64 {
        self.recorded.map_or(0, Hour::row_count)
    }

    fn lost_rows(&self) -> i64 {
        (self.recorded_rows() - self.seen.row_count()).max(0)
    }

    /// The record, if the hour has readings now where it had some then. Rows that fill the rest of an hour
    /// next to a hole are none.
    fn survivor(&self) -> Option<&Hour> {
        let old = self
            .recorded
            .filter(|old| old.row_count() > 0 && self.seen.row_count() > 0)?;
        let (then, now) = (old.ends(), self.seen.ends());
        (self.was_enclosed
            || (now.first.time <= then.last.time && then.first.time <= now.last.time))
            .then_some(old)
    }

    /// Whether it shows a reading that the record cannot have had.
    fn has_new_reading(&self, old: &Hour) -> bool {
        let (new, old) = (self.seen.ends(), old.ends());
        let is_changed = |reading: &Reading| {
            old.readings()
                .iter()
                .any(|other| other.time == reading.time && other.value != reading.value)
        };
        new.min.value < old.min.value
            || new.max.value > old.max.value
            || new.first.time < old.first.time
            || new.last.time > old.last.time
            || new.readings().iter().any(is_changed)
    }
}

/// Whether most of the hours that still have readings pass a test.
fn most_survivors(
    day: &[Evidence<'_>],
    test: impl Fn(usize, &Evidence<'_>, &Hour) -> bool,
) -> bool {
    let survivors = day.iter().filter_map(|hour| Some((hour, hour.survivor()?)));
    let (mut passed, mut all) = (0, 0);
    for (hour, old) in survivors {
        passed += usize::from(test(all, hour, old));
        all += 1;
    }
    2 * passed > all
}

/// Whether all that is left of many hours is one, as when a row comes late into an emptied day.
fn is_a_straggler(day: &[Evidence<'_>]) -> bool {
    let survivors = day.iter().filter(|hour| hour.survivor().is_some());
    let recorded = day.iter().filter(|hour| hour.recorded_rows() > 0);
    survivors.count() <= 1 && recorded.count() > 2
}

/// If the day is the oldest of its series: the time before which its rows were trimmed off.
fn trimmed_until(day: &[Evidence<'_>], now: i64) -> i64 {
    let first_survivor = day.iter().find(|hour| hour.survivor().is_some());
    let Some(first_survivor) = first_survivor.filter(|_| !is_a_straggler(day)) else {
        return i64::MAX;
    };
    // A trim leaves the rest as it was. A day that was emptied and filled again is another day.
    let differs = |place: usize, hour: &Evidence<'_>, old: &Hour| match place {
        _ if matches!(hour.promised, Expiry::At(_)) && !hour.promised.is_ahead(now) => {
            hour.has_new_reading(old)
        }
        0 => hour.seen.ends().last != old.ends().last,
        _ => hour.seen.row_count() != old.row_count() || hour.seen.ends() != old.ends(),
    };
    if most_survivors(day, differs) {
        i64::MIN
    } else {
        first_survivor.seen.ends().first.time
    }
}

pub fn judge(
    day: &[Evidence<'_>],
    Circumstances {
        pass,
        now,
        is_oldest,
    }: Circumstances,
) -> Verdict {
    let has_rows = day.iter().any(|hour| hour.seen.row_count() > 0);
    let trimmed_until = trimmed_until(day, now);
    let is_refilled =
        !is_a_straggler(day) && most_survivors(day, |_, hour, old| hour.has_new_reading(old));
    let mut verdict = Verdict::default();
    let mut deleted_rows = 0;
    for hour in day {
        let follows = (hour.seen.clone(), hour.expiry);
        let Some(old) = hour.recorded.filter(|old| hour.seen.has_lost_rows_of(old)) else {
            verdict.hours.push(follows);
            continue;
        };
        // Another writer or another config may have counted rows that this one does not see.
        let promised = if old.made_with == hour.seen.made_with {
            hour.promised
        } else {
            Expiry::Unknown
        };
        let looks_trimmed = old.ends().first.time < trimmed_until;
        let gone = Gone {
            range: old.range(),
            promised,
            is_oldest,
            has_rows,
            looks_trimmed,
            is_refilled,
        };
        verdict.hours.push(match gone.fate(pass, now) {
            Fate::Follows => follows,
            Fate::Stays(reason) => {
                verdict.kept += usize::from(has_rows || reason == Expiry::Held);
                verdict.is_newly_trimmed |= reason == Expiry::Trimmed && promised != reason;
                let with_late_rows =
                    joined(old, hour.seen).filter(|_| old.made_with == hour.seen.made_with);
                (with_late_rows.unwrap_or_else(|| old.clone()), reason)
            }
            Fate::Waits => {
                verdict.waiting += 1;
                verdict.emptied += usize::from(hour.seen.row_count() == 0);
                deleted_rows += hour.lost_rows();
                // A killed job may have left a receipt of no rows, and the day must not come to rest on that.
                (
                    old.clone(),
                    if promised == Expiry::NoRows {
                        Expiry::Never
                    } else {
                        promised
                    },
                )
            }
        });
    }
    verdict.has_lost_much = is_much(deleted_rows, day.iter().map(Evidence::recorded_rows).sum());
    verdict
}
