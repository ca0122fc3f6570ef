//! A point's habit, from its rolled-up hours.

use super::habit::{HOURS_OF_A_WEEK, Habit, Values, hour_of_week};
use super::judge::{FAR, is_plausible};
use crate::meter::kind::MeterKind;
use crate::meter::log::MeterLog;
use crate::readings::Reading;
use crate::readings::feed::Consumer;
use crate::readings::hour::Hour;
use crate::readings::summary::Extremes;
use crate::time::{DAY, HOUR};

/// A habit goes by this much time before a point's newest reading.
pub const MEMORY: i64 = 91 * DAY;
/// Less history than this shows no habit, since it has not seen a night and a day twice.
const SHORTEST_HISTORY: i64 = 2 * DAY;
const FEWEST_HOURS: usize = 5;
const SHORTEST_STUCK: i64 = 6 * HOUR;
/// A point with no more values than this is a setpoint or a state.
const VALUES_OF_A_STATE: usize = 8;
/// After a longer pause, an equal reading does not show that it stood still.
const PAUSE_OF_A_RUN: i64 = 26 * HOUR;

fn quantile(mut values: Vec<f64>, share: f64) -> Option<f64> {
    let place = (values.len().checked_sub(1)? as f64 * share).round() as usize;
    Some(*values.select_nth_unstable_by(place, f64::total_cmp).1)
}

impl Habit {
    /// The hours ascend. `None` if none of them has a reading.
    pub fn learn(hours: &[Hour], until: i64) -> Option<Self> {
        let filled = Vec::from_iter(hours.iter().filter(|hour| hour.row_count() > 0));
        let good = Vec::from_iter(filled.iter().copied().filter(|hour| hour.summary.count > 0));
        let first = good.first().map_or(filled.first()?.ends().first, |hour| {
            hour.summary.extremes.first
        });
        let mut habit = Self {
            until,
            last: first,
            still_since: first.time,
            flagged_since: None,
            longest_silence: None,
            quiet_hours: Default::default(),
            longest_still: None,
            rests_at_zero: false,
            values: Values::Unknown,
        };
        // The run that is still going on is left out, since it may be the fault.
        let runs = Vec::from_iter(filled.iter().filter_map(|hour| habit.pass(hour)));
        if good.len() >= FEWEST_HOURS && habit.last.time - first.time >= SHORTEST_HISTORY {
            habit.learn_silence(&filled);
            // Nor does the value that it now has count as one that it has shown.
            let before = &good[..good
                .partition_point(|hour| hour.summary.extremes.last.time < habit.still_since)];
            habit.values = register(&good)
                .or_else(|| range(before))
                .unwrap_or(Values::Unknown);
            habit.learn_stillness(&good, &runs);
        }
        Some(habit)
    }

    /// Takes in newer hours, and keeps its limits.
    pub fn follow(&mut self, hours: &[Hour], until: i64) {
        for hour in hours.iter().filter(|hour| hour.row_count() > 0) {
            self.pass(hour);
            if is_plausible(self.values, self.last)
                && let Values::Register { believed, .. } = &mut self.values
            {
                *believed = self.last;
            }
        }
        self.until = until;
    }

    /// If the hour ends a run of equal readings, it returns their value and how long they lasted.
    fn pass(&mut self, hour: &Hour) -> Option<(f64, i64)> {
        let (
            count,
            Extremes {
                first,
                last,
                min,
                max,
            },
        ) = (hour.summary.count, hour.summary.extremes);
        let ends_flagged = count == 0 || hour.ends().last.time > last.time;
        let since = if count == 0 {
            self.flagged_since.unwrap_or(hour.ends().first.time)
        } else {
            last.time + 1
        };
        self.flagged_since = ends_flagged.then_some(since);
        if count == 0 {
            return None;
        }
        let before = std::mem::replace(&mut self.last, last);
        let is_flat = min.value == max.value;
        if is_flat && first.value == before.value && first.time - before.time <= PAUSE_OF_A_RUN {
            return None;
        }
        let since = std::mem::replace(
            &mut self.still_since,
            if is_flat { first.time } else { last.time },
        );
        Some((before.value, before.time - since))
    }

    fn learn_silence(&mut self, filled: &[&Hour]) {
        const INTERVALS_OF_A_SILENCE: f64 = 3.5;
        let between = Vec::from_iter(
            filled
                .windows(2)
                .map(|pair| (pair[1].ends().first.time - pair[0].ends().last.time) as f64),
        );
        let usual = quantile(between.clone(), 0.5).unwrap_or(0.0);
        let keeps_time = |pause: &&f64| (**pause - usual).abs() <= usual / 5.0;
        let is_regular = 3 * between.iter().filter(keeps_time).count() >= 2 * between.len();
        let mut longest = if is_regular {
            INTERVALS_OF_A_SILENCE * usual
        } else {
            2.0 * quantile(between, 1.0).unwrap_or(0.0)
        } as i64;
        if is_regular && usual <= 1.2 * HOUR as f64 && self.learn_quiet_hours(filled) {
            // Its schedule moves by an hour when the clocks change.
            longest += HOUR;
        }
        self.longest_silence = Some(longest.max(HOUR));
    }

    /// For a point that reports only while its plant runs. Returns whether it has any.
    fn learn_quiet_hours(&mut self, filled: &[&Hour]) -> bool {
        let (mut reported, mut passed) = ([0; HOURS_OF_A_WEEK], [0; HOURS_OF_A_WEEK]);
        for pair in filled.windows(2) {
            reported[hour_of_week(pair[0].start)] += 1;
            // An outage of many days says nothing of a schedule.
            let is_an_outage = pair[1].start - pair[0].start > 4 * DAY;
            let end = if is_an_outage {
                pair[0].start + HOUR
            } else {
                pair[1].start
            };
            (pair[0].start..end)
                .step_by(HOUR as usize)
                .for_each(|start| passed[hour_of_week(start)] += 1);
        }
        for hour in (0..HOURS_OF_A_WEEK).filter(|&hour| 3 * reported[hour] < passed[hour]) {
            self.quiet_hours[hour / 8] |= 1 << (hour % 8);
        }
        self.quiet_hours.iter().any(|&bits| bits != 0)
    }

    fn learn_stillness(&mut self, good: &[&Hour], runs: &[(f64, i64)]) {
        let mut values = Vec::from_iter(
            good.iter()
                .map(|hour| hour.summary.extremes.last.value.to_bits()),
        );
        values.sort_unstable();
        values.dedup();
        let is_shown = |value: f64| !matches!(self.values, Values::Between(low, high) if value < low || value > high);
        self.rests_at_zero = runs.iter().any(|&(value, _)| value == 0.0) && is_shown(0.0);
        let telling = runs
            .iter()
            .filter(|&&(value, _)| value != 0.0 && is_shown(value));
        let longest = telling.map(|&(_, millis)| millis).max().unwrap_or(0);
        // It must have had the chance to change several times.
        let least = SHORTEST_STUCK.max(4 * (self.last.time - good[0].start) / good.len() as i64);
        self.longest_still =
            (values.len() > VALUES_OF_A_STATE).then_some((2 * (longest + HOUR)).max(least));
    }
}

/// `None` unless nearly all of its changes are rises.
fn register(good: &[&Hour]) -> Option<Values> {
    let changes = good
        .windows(2)
        .map(|pair| (pair[0].summary.extremes.last, pair[1].summary.extremes.last));
    let rate = |(before, after): (Reading, Reading)| {
        (after.value - before.value) * HOUR as f64 / (after.time - before.time).max(HOUR) as f64
    };
    let (rises, falls): (Vec<f64>, Vec<f64>) = changes
        .map(rate)
        .filter(|&rate| rate != 0.0)
        .partition(|&rate| rate > 0.0);
    // A counter that starts over each day falls more often than this.
    if rises.len() < FEWEST_HOURS || 50 * falls.len() > rises.len() {
        return None;
    }
    let mut log = MeterLog::new(MeterKind::Cumulative);
    good.iter().for_each(|hour| log.add_hour(hour));
    let time = log.verdict().steps.last()?.range.to;
    Some(Values::Register {
        believed: Reading {
            time,
            value: log.value_at(time)?,
        },
        brisk_hour: quantile(rises, 0.95)?,
    })
}

/// It starts from the usual values, and takes in each further one that is not far from those so far.
fn range(good: &[&Hour]) -> Option<Values> {
    let mut shown = Vec::from_iter(good.iter().flat_map(|hour| {
        [
            hour.summary.extremes.min.value,
            hour.summary.extremes.max.value,
        ]
    }));
    // A sentinel counts once, however long it stood.
    shown.sort_unstable_by(f64::total_cmp);
    shown.dedup();
    let (mut low, mut high) = (
        (shown.len() + 2) / 10,
        shown.len().checked_sub(1)? - (shown.len() + 2) / 10,
    );
    while high + 1 < shown.len()
        && shown[high + 1] - shown[high] <= FAR * (shown[high] - shown[low])
    {
        high += 1;
    }
    while low > 0
        && is_plausible(
            Values::Between(shown[low], shown[high]),
            Reading {
                time: 0,
                value: shown[low - 1],
            },
        )
    {
        low -= 1;
    }
    Some(Values::Between(shown[low], shown[high]))
}
