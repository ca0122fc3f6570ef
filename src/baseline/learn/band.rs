//! How far an ordinary hour strays from what was expected, learned from held-out errors.

use super::held_out::{HeldOutError, values};
use super::hours::{DAY, WEEK};
use super::numbers::{mean, percentiles, root_mean_square};

const TAILS: [f64; 2] = [0.5, 99.5];
/// A few weeks of errors understate those to come, and the more so the more that a day's hours err
/// together.
const LEAST_WIDENING: f64 = 1.1;
const MOST_WIDENING: f64 = 1.6;
/// A model that ran high in the held-out weeks may well run low next.
const LEAST_SHARE_OF_OTHER_SIDE: f64 = 0.7;
/// A weekday has few days of its own, so this many average ones are counted with them.
const BORROWED_DAYS: f64 = 4.0;

pub struct Band {
    /// The usual size of an error in each hour of the week. A quiet night or Sunday has a narrow band.
    scales: [f64; WEEK],
    /// In multiples of those.
    below: f64,
    above: f64,
}

/// Each hour of the day's error is halfway between that of the hours around it and that of all.
fn scales_of_hours(errors: &[HeldOutError], resolution: f64) -> [f64; DAY] {
    let mean_square = |is_counted: &dyn Fn(usize) -> bool| {
        let counted = errors.iter().filter(|each| is_counted(each.slot % DAY));
        mean(counted.map(|each| each.error.powi(2)))
    };
    let of_all = mean_square(&|_| true);
    std::array::from_fn(|own| {
        let of_neighbours = mean_square(&|hour| (hour + DAY + 1 - own) % DAY <= 2);
        mean([of_neighbours, of_all]).sqrt().max(resolution)
    })
}

/// How much larger each weekday's errors are than the average day's. NaN if there is no error.
fn factors_of_weekdays(errors: &[HeldOutError], of_hours: &[f64; DAY]) -> [f64; WEEK / DAY] {
    let square = |each: &HeldOutError| (each.error / of_hours[each.slot % DAY]).powi(2);
    let of_all = mean(errors.iter().map(square));
    let borrowed_hours = BORROWED_DAYS * DAY as f64;
    std::array::from_fn(|weekday| {
        let own = || errors.iter().filter(|each| each.slot / DAY == weekday);
        let sum = own().map(square).sum::<f64>() / of_all + borrowed_hours;
        (sum / (own().count() as f64 + borrowed_hours)).sqrt()
    })
}

/// From 0 for errors that cancel within a day, to 1 for those that last all day.
fn persistence(errors: &[HeldOutError]) -> f64 {
    let of_days = root_mean_square(errors.chunks(DAY).map(|day| mean(values(day))));
    let of_hours = root_mean_square(values(errors));
    // Where there is no error at all, the ratio is NaN, and `min` takes the 1.
    (of_days / of_hours).powi(2).min(1.0)
}

impl Band {
    /// `errors` are those of ordinary days, in the order of time. No scale is less than `resolution`,
    /// which must be above zero.
    pub fn fit(errors: &[HeldOutError], resolution: f64) -> Self {
        let of_hours = scales_of_hours(errors, resolution);
        let of_weekdays = factors_of_weekdays(errors, &of_hours);
        let scales: [f64; WEEK] = std::array::from_fn(|slot| {
            (of_hours[slot % DAY] * of_weekdays[slot / DAY]).max(resolution)
        });
        let scaled = errors.iter().map(|each| each.error / scales[each.slot]);
        let [lowest, highest] = percentiles(scaled, TAILS);
        let widening = LEAST_WIDENING + (MOST_WIDENING - LEAST_WIDENING) * persistence(errors);
        let side =
            |own: f64, other: f64| widening * own.max(LEAST_SHARE_OF_OTHER_SIDE * other).max(1.0);
        Self {
            scales,
            below: side(-lowest, highest),
            above: side(highest, -lowest),
        }
    }

    /// The low and the high end, in an hour of the week.
    pub fn around(&self, expected: f64, slot: usize) -> (f64, f64) {
        let scale = self.scales[slot];
        (expected - self.below * scale, expected + self.above * scale)
    }

    /// From low to high, over a week.
    pub fn mean_width(&self) -> f64 {
        (self.below + self.above) * mean(self.scales)
    }
}
