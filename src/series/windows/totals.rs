//! What a window's readings and steps add up to, and each statistic's value from that.

use super::histogram::Histogram;
use super::runs::Runs;
use super::statistic::{Statistic, percentile};
use crate::catalog::units::Scale;
use crate::meter::add_steps;
use crate::meter::kind::Gaps;
use crate::meter::windows::StepTotals;
use crate::readings::basis::Threshold;
use crate::readings::holds::{Beyond, Held};
use crate::readings::status::Status;
use crate::readings::summary::Summary;
use crate::time::{DAY, HOUR};

/// Totals that can be joined. The default is those of no time at all.
pub trait Poolable: Default {
    fn extend(&mut self, later: Self);
}

#[derive(Clone, Default)]
pub struct ReadingTotals {
    pub summary: Summary,
    pub held: Held,
    pub runs: Runs,
    /// Only for a percentile, which needs them sorted.
    pub values: Vec<f64>,
    /// For each histogram, its counts. There are none until a reading has come.
    pub bins: Vec<(Histogram, Vec<i64>)>,
    /// How much of its time has passed.
    pub elapsed_millis: i64,
    /// Its whole length, and the time in which readings came as they usually do.
    pub wanted_millis: i64,
    pub reported_millis: i64,
    /// What it is worth apart from those.
    pub status: Status,
    /// The readings that were left out for their quality.
    pub bad_count: i64,
    /// Whether a read failed on which its readings, or its holds, depend.
    pub lacks_readings: bool,
    pub lacks_holds: bool,
}

impl Poolable for ReadingTotals {
    fn extend(&mut self, mut later: Self) {
        self.summary.extend(&later.summary);
        self.held.extend(&later.held);
        self.runs.extend(&later.runs);
        self.values.append(&mut later.values);
        if self.bins.is_empty() {
            self.bins = later.bins;
        } else {
            for ((_, own), (_, later)) in self.bins.iter_mut().zip(later.bins) {
                own.iter_mut()
                    .zip(later)
                    .for_each(|(own, later)| *own += later);
            }
        }
        self.elapsed_millis += later.elapsed_millis;
        self.wanted_millis += later.wanted_millis;
        self.reported_millis += later.reported_millis;
        self.status = self.status.max(later.status);
        self.bad_count += later.bad_count;
        self.lacks_readings |= later.lacks_readings;
        self.lacks_holds |= later.lacks_holds;
    }
}

impl Poolable for StepTotals {
    fn extend(&mut self, later: Self) {
        self.ended = add_steps(self.ended, later.ended);
        self.spread = add_steps(self.spread, later.spread);
        self.covered_millis += later.covered_millis;
        self.wanted_millis += later.wanted_millis;
        self.doubtful += later.doubtful;
        self.bridged_millis += later.bridged_millis;
        self.status = self.status.max(later.status);
        self.rejected += later.rejected;
        self.lacks_ended |= later.lacks_ended;
        self.lacks_spread |= later.lacks_spread;
        self.opening = self.opening.or(later.opening);
        self.closing = later.closing.or(self.closing);
    }
}

fn hours(millis: i64) -> f64 {
    millis as f64 / HOUR as f64
}

/// `shown` is the readings that the window shows: its own or, if it is filled, an earlier one's.
pub fn of_readings(
    statistic: Statistic,
    totals: &ReadingTotals,
    shown: Option<&Summary>,
) -> Option<f64> {
    let read = Some(totals).filter(|totals| !totals.lacks_readings);
    let filled = read.filter(|totals| totals.summary.count > 0);
    let held = Some(&totals.held).filter(|_| !totals.lacks_holds);
    let beyond = |threshold: Threshold| -> Option<&Beyond> {
        let mut watched = held.filter(|held| held.millis > 0)?.beyond.iter();
        watched.find(|beyond| beyond.threshold == threshold)
    };
    Some(match statistic {
        Statistic::Count => read?.summary.count as f64,
        Statistic::Rejected => read?.bad_count as f64,
        Statistic::Sum => filled?.summary.sum,
        Statistic::Stddev => read?.summary.stddev()?,
        Statistic::Mean => shown?.mean()?,
        Statistic::Min => shown?.extremes.min.value,
        Statistic::Max => shown?.extremes.max.value,
        Statistic::First => shown?.extremes.first.value,
        Statistic::Last => shown?.extremes.last.value,
        Statistic::Percentile(percent) => percentile(&read?.values, percent)?,
        Statistic::TimeMean => held?.mean()?,
        Statistic::Integral => held.filter(|held| held.millis > 0)?.area / HOUR as f64,
        Statistic::Coverage if totals.elapsed_millis == 0 => return None,
        Statistic::Coverage => held?.millis as f64 / totals.elapsed_millis as f64,
        Statistic::Hours(threshold) => hours(beyond(threshold)?.millis),
        Statistic::DegreeDays(threshold) => beyond(threshold)?.area / DAY as f64,
        Statistic::Starts if held?.millis == 0 => filled?.runs.starts as f64,
        Statistic::Starts => read?.runs.starts as f64,
        Statistic::LongestFlatHours => hours(filled?.runs.longest_flat_millis),
        Statistic::Bin(histogram, place) => {
            let counts = read?.bins.iter().find(|(other, _)| *other == histogram);
            counts.map_or(0, |(_, counts)| counts[place]) as f64
        }
        Statistic::Increase
        | Statistic::Rate
        | Statistic::Auto
        | Statistic::Opening
        | Statistic::Closing
        | Statistic::KnownShare
        | Statistic::Priced(_)
        | Statistic::StandingCharge(_) => return None,
    })
}

/// For the statistics that come from a meter's steps.
pub fn of_steps(statistic: Statistic, totals: &StepTotals, gaps: Gaps) -> Option<f64> {
    let spread = totals.spread.filter(|_| !totals.lacks_spread);
    match statistic {
        Statistic::Rejected => Some(totals.rejected as f64),
        Statistic::Rate => {
            Some(spread.filter(|_| totals.covered_millis > 0)? / hours(totals.covered_millis))
        }
        Statistic::KnownShare => Some(totals.covered_millis as f64 / totals.wanted_millis as f64),
        Statistic::Opening => spread.and(totals.opening),
        Statistic::Closing => spread.and(totals.closing),
        Statistic::Increase if gaps == Gaps::Spread => spread,
        _ => totals.ended.filter(|_| !totals.lacks_ended),
    }
}

/// A statistic of stored readings, in the unit of their series. `times` is how often a total has the offset in it.
pub fn scaled(statistic: Statistic, value: f64, scale: Scale, times: impl FnOnce() -> f64) -> f64 {
    match statistic {
        _ if scale.changes_nothing() || statistic.is_unitless() => value,
        Statistic::Hours(_) | Statistic::Priced(_) | Statistic::StandingCharge(_) => value,
        Statistic::Stddev | Statistic::DegreeDays(_) | Statistic::Increase | Statistic::Rate => {
            value * scale.factor
        }
        Statistic::Sum | Statistic::Integral => value * scale.factor + scale.offset * times(),
        _ => scale.apply(value),
    }
}
