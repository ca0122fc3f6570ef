//! How far an ordinary hour strays from what was expected, learned from held-out errors.

use super::hours::DAY;
use super::numbers::{mean, percentiles, root_mean_square};

const TAILS: [f64; 2] = [0.5, 99.5];
/// A few weeks of errors understate those to come, and the more so the more that a day's hours err
/// together.
const LEAST_WIDENING: f64 = 1.05;
const MOST_WIDENING: f64 = 1.5;
/// A model that ran high in the held-out weeks may well run low next.
const LEAST_SHARE_OF_OTHER_SIDE: f64 = 0.7;

/// An hour of the day, and the actual value less the expected one.
pub type HeldOutError = (usize, f64);

pub struct Band {
    /// The usual size of an error in each hour of the day. A quiet night has a narrow band.
    scales: [f64; DAY],
    /// In multiples of those.
    below: f64,
    above: f64,
}

/// From 0 for errors that cancel within a day, to 1 for those that last all day.
fn persistence(errors: &[HeldOutError]) -> f64 {
    let of_day = |day: &[HeldOutError]| mean(day.iter().map(|&(_, error)| error));
    let of_days = root_mean_square(errors.chunks(DAY).map(of_day));
    let of_hours = root_mean_square(errors.iter().map(|&(_, error)| error));
    // Where there is no error at all, the ratio is NaN, and `min` takes the 1.
    (of_days / of_hours).powi(2).min(1.0)
}

impl Band {
    /// `errors` are in the order of time. No scale is less than `resolution`, which must be above zero.
    pub fn fit(errors: &[HeldOutError], resolution: f64) -> Self {
        let squares = |is_counted: &dyn Fn(usize) -> bool| {
            let counted = errors.iter().filter(|(hour, _)| is_counted(*hour));
            mean(counted.map(|(_, error)| error * error))
        };
        let of_all = squares(&|_| true);
        let scales: [f64; DAY] = std::array::from_fn(|own| {
            let of_neighbours = squares(&|hour| (hour + DAY + 1 - own) % DAY <= 2);
            mean([of_neighbours, of_all]).sqrt().max(resolution)
        });
        let scaled = errors.iter().map(|&(hour, error)| error / scales[hour]);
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

    /// The low and the high end.
    pub fn around(&self, expected: f64, hour_of_day: usize) -> (f64, f64) {
        let scale = self.scales[hour_of_day];
        (expected - self.below * scale, expected + self.above * scale)
    }

    /// From low to high, over a day.
    pub fn mean_width(&self) -> f64 {
        (self.below + self.above) * mean(self.scales)
    }
}
