//! How briskly a meter runs near each time, by its own rises.
//!
//! A rate counts only if the next rise bears it out, so a lone jump teaches nothing. More readings can
//! only raise the pace, so a step that is usual among a few is usual among all.

use std::cell::OnceCell;

use super::kind::{HORIZON, MeterRules};
use super::marks::Mark;
use crate::time::{DAY, HOUR};

/// These are multiples of a brisk rise: one that needs no second look, and one that may well be true.
pub const USUAL: f64 = 3.0;
pub const PLAUSIBLE: f64 = 30.0;
/// A lone rise is in doubt from the first of these. Losing a burst pipe is worse than keeping a spike,
/// so it counts up to the second.
pub const DOUBTFUL: f64 = 10.0;
pub const BURST: f64 = 300.0;

/// Whether two outsize amounts may be the same load again.
pub fn is_alike(one: f64, other: f64) -> bool {
    (0.5..=2.0).contains(&(one / other))
}

/// The highest of some figures of each day, and from that the highest near a time.
#[derive(Default)]
pub struct DailyPeaks(Vec<(i64, f64)>);

impl DailyPeaks {
    /// Times must not go back.
    pub fn add(&mut self, time: i64, figure: f64) {
        match self.0.last_mut() {
            Some((day, peak)) if *day == time.div_euclid(DAY) => *peak = peak.max(figure),
            _ => self.0.push((time.div_euclid(DAY), figure)),
        }
    }

    /// Within the horizon, but for a time's own day and the two beside it.
    pub fn near_but_apart(&self, time: i64) -> Option<f64> {
        let own = time.div_euclid(DAY);
        let near = self.0[self
            .0
            .partition_point(|&(day, _)| day < own - HORIZON / DAY)..]
            .iter()
            .take_while(|&&(day, _)| day <= own + HORIZON / DAY);
        near.filter(|&&(day, _)| (day - own).abs() > 1)
            .map(|&(_, peak)| peak)
            .reduce(f64::max)
    }

    /// Within the horizon or, failing that, on the nearest day to each side.
    pub fn near(&self, from: i64, to: i64) -> Option<f64> {
        let first = self
            .0
            .partition_point(|&(day, _)| day < (from - HORIZON).div_euclid(DAY));
        let end = self
            .0
            .partition_point(|&(day, _)| day <= (to + HORIZON).div_euclid(DAY));
        let days = if first < end {
            first..end
        } else {
            first.saturating_sub(1)..self.0.len().min(end + 1)
        };
        self.0[days].iter().map(|&(_, peak)| peak).reduce(f64::max)
    }
}

/// What a meter uses when it is busy.
#[derive(Clone, Copy)]
pub struct Brisk {
    /// For each millisecond.
    pub rate: f64,
    /// A register moves by whole digits, so it may rise by this much however short the time.
    least: f64,
}

impl Brisk {
    pub fn over(self, millis: i64) -> f64 {
        (self.rate * millis as f64).max(self.least)
    }
}

pub fn rate(from: &Mark, to: &Mark) -> f64 {
    (to.value - from.value) / (to.time - from.time).max(1) as f64
}

pub struct Pace<'a> {
    marks: &'a [Mark],
    pub rules: MeterRules,
    /// A clean meter never needs these: the rates, and the rises of an hour at most.
    peaks: OnceCell<[DailyPeaks; 2]>,
    /// The least rise of all.
    digit: OnceCell<f64>,
}

impl<'a> Pace<'a> {
    pub fn new(marks: &'a [Mark], rules: MeterRules) -> Self {
        Self {
            marks,
            rules,
            peaks: OnceCell::new(),
            digit: OnceCell::new(),
        }
    }

    fn learn(&self) -> [DailyPeaks; 2] {
        let [mut rates, mut rises] = [DailyPeaks::default(), DailyPeaks::default()];
        let mut last_rise: Option<(f64, f64)> = None;
        for pair in self
            .marks
            .windows(2)
            .filter(|pair| pair[0].value != pair[1].value)
        {
            let rate = rate(&pair[0], &pair[1]);
            let own = (rate > 0.0).then(|| {
                (
                    rate,
                    (pair[1].value - pair[0].value).min(rate * HOUR as f64),
                )
            });
            if let Some((own, before)) = own.zip(last_rise) {
                rates.add(pair[0].time, own.0.min(before.0));
                rises.add(pair[0].time, own.1.min(before.1));
            }
            last_rise = own;
        }
        [rates, rises]
    }

    /// `None` if the meter never rises twice in a row.
    pub fn near(&self, from: &Mark, to: &Mark) -> Option<Brisk> {
        let [rates, rises] = self.peaks.get_or_init(|| self.learn());
        Some(Brisk {
            rate: rates.near(from.time, to.time)?,
            least: rises.near(from.time, to.time)?,
        })
    }

    /// Whether the catalog rules a rise out. `None` if it gives no limit.
    pub fn is_within_max_rate(&self, rise: f64, millis: i64) -> Option<bool> {
        // Clocks jitter, and a register moves by whole digits.
        const LEEWAY: f64 = 1.1;
        let max_rate = self.rules.max_rate?;
        let rises = self
            .marks
            .windows(2)
            .map(|pair| pair[1].value - pair[0].value);
        let digit = self
            .digit
            .get_or_init(|| rises.filter(|&rise| rise > 0.0).fold(max_rate, f64::min));
        Some(rise <= LEEWAY * (max_rate * millis as f64 / HOUR as f64).max(*digit))
    }

    /// Whether a step is no fall, and at most so many times a brisk one.
    pub fn is_within(&self, times: f64, from: &Mark, to: &Mark) -> bool {
        let rise = to.value - from.value;
        rise == 0.0
            || (rise > 0.0
                && self
                    .near(from, to)
                    .is_none_or(|brisk| rise <= times * brisk.over(to.time - from.time)))
    }

    /// Whether the step to a mark needs a second look. `earlier` are the marks before it.
    #[inline]
    pub fn is_odd(&self, earlier: &[Mark], to: &Mark) -> bool {
        let Some(from) = earlier.last().filter(|_| to.gain.is_none()) else {
            return false;
        };
        if to.value <= from.value {
            return to.value < from.value;
        }
        if self.is_within_max_rate(to.value - from.value, to.time - from.time) == Some(false) {
            return true;
        }
        let is_borne_out =
            matches!(earlier, [.., before, _] if rate(from, to) <= USUAL * rate(before, from));
        !is_borne_out && !self.is_within(USUAL, from, to)
    }
}
