//! The local times that count, as `during=` and `except=` give them.

use std::ops::Range;
use std::str::FromStr;
use std::sync::Arc;

use chrono::Weekday;

use super::grid::Grid;
use super::zone::{Tz, clock_change, offset};
use super::{DAY, MINUTE};

pub const WEEK: i64 = 7 * DAY;
const DAY_MINUTES: usize = 1_440;
const WEEK_MINUTES: usize = 7 * DAY_MINUTES;
const SPELLING: &str = "use days, times of the 24-hour clock or both, such as mon-fri 08:00-18:00, sat,sun or 22:00-06:00";

/// How long after Monday's midnight the zone's clock says it is.
pub fn time_of_week(time: i64, tz: Tz) -> i64 {
    // 1970 began on a Thursday.
    (time + offset(tz, time) + 3 * DAY).rem_euclid(WEEK)
}

/// Some times of some days of the week.
pub struct WeeklyTimes {
    /// Monday is 0.
    days: Vec<usize>,
    /// From each day's midnight. They may run on into the next day.
    minutes: Vec<Range<usize>>,
}

fn parse_days(text: &str) -> Option<Vec<usize>> {
    let day = |name: &str| Some(name.parse::<Weekday>().ok()?.num_days_from_monday() as usize);
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let first = day(first)?;
    let count = (day(last)? + 7 - first) % 7 + 1;
    Some((first..first + count).map(|day| day % 7).collect())
}

fn parse_minutes(text: &str) -> Option<Range<usize>> {
    let minute = |clock: &str| {
        let (hour, minute) = clock.split_once(':').unwrap_or((clock, "0"));
        let minute: u8 = minute.parse().ok().filter(|&minute| minute < 60)?;
        let of_day = usize::from(hour.parse::<u8>().ok()?) * 60 + usize::from(minute);
        (of_day <= DAY_MINUTES).then_some(of_day)
    };
    let (start_text, end_text) = text.split_once('-')?;
    let (start, end) = minute(start_text)
        .zip(minute(end_text))
        .filter(|(start, end)| start != end)?;
    // `9-5` most likely ends in the afternoon, and not in the next morning.
    if end < start && start < 13 * 60 && !end_text.starts_with('0') {
        return None;
    }
    Some(start..if end < start { end + DAY_MINUTES } else { end })
}

impl FromStr for WeeklyTimes {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let tight: Vec<&str> = text.split(['-', '–']).map(str::trim).collect();
        let mut times = Self {
            days: Vec::new(),
            minutes: Vec::new(),
        };
        for part in tight
            .join("-")
            .split([' ', ','])
            .filter(|part| !part.is_empty())
        {
            match parse_days(part) {
                // In `mon 08:00-18:00, sat 09:00-12:00`, each day has its own times.
                Some(_) if !times.minutes.is_empty() && !times.days.is_empty() => {
                    return Err("repeat the parameter for days with other times".to_owned());
                }
                Some(days) => times.days.extend(days),
                None => times.minutes.push(parse_minutes(part).ok_or(SPELLING)?),
            }
        }
        if times.days.is_empty() && times.minutes.is_empty() {
            return Err(SPELLING.to_owned());
        }
        if times.days.is_empty() {
            times.days.extend(0..7);
        }
        if times.minutes.is_empty() {
            times.minutes.push(0..DAY_MINUTES);
        }
        times.days.sort_unstable();
        times.days.dedup();
        Ok(times)
    }
}

/// Instants at which windows are cut, though the time on both sides may count.
pub trait Cuts: std::fmt::Debug + Send + Sync {
    /// The first after `time`, or else `until`.
    fn next_cut(&self, time: i64, until: i64) -> i64;
    fn about_count_a_week(&self) -> usize;
}

#[derive(Clone, Debug)]
pub struct Schedule {
    /// For each minute of the week.
    counts: Vec<bool>,
    /// The times of the week at which that changes, ascending.
    edges: Vec<i64>,
    cuts: Vec<Arc<dyn Cuts>>,
}

/// For each minute of the week, whether any of the times has it.
fn covered_minutes(list: &[WeeklyTimes]) -> Vec<bool> {
    // Sunday's times may run on into Monday.
    let mut changes = vec![0_i64; WEEK_MINUTES + DAY_MINUTES + 1];
    for times in list {
        for day in &times.days {
            for minutes in &times.minutes {
                changes[day * DAY_MINUTES + minutes.start] += 1;
                changes[day * DAY_MINUTES + minutes.end] -= 1;
            }
        }
    }
    let (mut covered, mut open) = (vec![false; WEEK_MINUTES], 0);
    for (minute, change) in changes.into_iter().enumerate() {
        open += change;
        covered[minute % WEEK_MINUTES] |= open > 0;
    }
    covered
}

impl Schedule {
    /// With no `during`, every time counts but the exceptions. `None` if none is left.
    pub fn new(during: &[WeeklyTimes], except: &[WeeklyTimes]) -> Option<Self> {
        let minutes = covered_minutes(during)
            .into_iter()
            .zip(covered_minutes(except));
        let counts: Vec<bool> = minutes
            .map(|(is_during, is_excepted)| (is_during || during.is_empty()) && !is_excepted)
            .collect();
        let changes =
            |&minute: &usize| counts[minute] != counts[(minute + WEEK_MINUTES - 1) % WEEK_MINUTES];
        let edges = (0..WEEK_MINUTES)
            .filter(changes)
            .map(|minute| minute as i64 * MINUTE)
            .collect();
        counts.contains(&true).then_some(Self {
            counts,
            edges,
            cuts: Vec::new(),
        })
    }

    /// The same times count, and windows are cut further.
    pub fn with_cuts(schedule: Option<Arc<Self>>, cuts: Vec<Arc<dyn Cuts>>) -> Option<Arc<Self>> {
        if cuts.is_empty() {
            return schedule;
        }
        let uncut = schedule
            .as_deref()
            .cloned()
            .or_else(|| Self::new(&[], &[]))?;
        Some(Arc::new(Self { cuts, ..uncut }))
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.counts
            .iter()
            .zip(&other.counts)
            .any(|(own, other)| *own && *other)
    }

    pub fn about_edges_a_week(&self) -> usize {
        self.edges.len()
            + self
                .cuts
                .iter()
                .map(|cuts| cuts.about_count_a_week())
                .sum::<usize>()
    }

    pub fn counts(&self, time: i64, tz: Tz) -> bool {
        self.counts[(time_of_week(time, tz) / MINUTE) as usize]
    }

    /// The first instant after `time` that differs from it in whether it counts, or else `until`.
    pub fn next_edge(&self, mut time: i64, until: i64, tz: Tz) -> i64 {
        let Some(first_edge) = self.edges.first() else {
            return until;
        };
        let counted = self.counts(time, tz);
        while time < until && self.counts(time, tz) == counted {
            let now = time_of_week(time, tz);
            let later = self
                .edges
                .get(self.edges.partition_point(|&edge| edge <= now));
            // A clock change can only be looked for within a day.
            let next = time + (later.copied().unwrap_or(first_edge + WEEK) - now).min(DAY);
            time = clock_change(tz, time, next).unwrap_or(next);
        }
        time.min(until)
    }
}

/// A grid's windows, cut wherever a schedule starts or stops counting. Without one, each window is
/// one piece.
#[derive(Clone, Debug)]
pub struct Pieces {
    pub grid: Grid,
    pub schedule: Option<Arc<Schedule>>,
}

impl Pieces {
    /// The end of the piece that holds `time`.
    pub fn end_of(&self, time: i64) -> i64 {
        let window_end = self.grid.end_of(time);
        let schedule = self.schedule.as_ref();
        schedule.map_or(window_end, |schedule| {
            let until = schedule
                .cuts
                .iter()
                .fold(window_end, |until, cuts| cuts.next_cut(time, until));
            schedule.next_edge(time, until, self.grid.tz)
        })
    }

    pub fn counts(&self, time: i64) -> bool {
        self.schedule
            .as_ref()
            .is_none_or(|schedule| schedule.counts(time, self.grid.tz))
    }

    pub fn about_count(&self) -> usize {
        let edges = self
            .schedule
            .as_ref()
            .map_or(0, |schedule| schedule.about_edges_a_week());
        self.grid.about_windows() + edges * (self.grid.range.len() / WEEK + 1) as usize
    }
}
