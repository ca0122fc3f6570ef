//! A model's errors on hours that it has not learned from, and the odd days that they show.

use super::hours::DAY;
use super::numbers::{mean, percentiles, root_mean_square};

/// A day is odd if its mean error is this many times the error that three days in four stay within.
const TIMES_THE_USUAL_ERROR: f64 = 2.5;
/// What happens on more than one day in this many is a habit, which the band must hold.
const DAYS_FOR_EACH_ODD_ONE: usize = 10;

#[derive(Clone, Copy)]
pub struct HeldOutError {
    /// Counted from the start of the history.
    pub hour: usize,
    /// The local hour of the week.
    pub slot: usize,
    /// The actual value less the expected one.
    pub error: f64,
}

impl HeldOutError {
    fn is_on_the_day_of(&self, later: &Self) -> bool {
        later.hour - self.hour < DAY && later.slot / DAY == self.slot / DAY
    }
}

pub fn values(errors: &[HeldOutError]) -> impl Iterator<Item = f64> {
    errors.iter().map(|held_out| held_out.error)
}

/// Each part is in the order of time.
#[derive(Default)]
pub struct SortedErrors {
    pub of_ordinary_days: Vec<HeldOutError>,
    pub of_odd_days: Vec<HeldOutError>,
}

/// Sets apart a few days that were far off throughout, such as holidays and faults. One of them
/// would make the band so wide that it hid the next, and would teach the trees a false weekday.
pub fn set_odd_days_apart(errors: &[HeldOutError]) -> SortedErrors {
    let days: Vec<&[HeldOutError]> = errors.chunk_by(HeldOutError::is_on_the_day_of).collect();
    let sizes = days.iter().map(|day| root_mean_square(values(day)));
    let [usual_error] = percentiles(sizes, [75.0]);
    let shift = |day: usize| mean(values(days[day])).abs();
    let mut odd: Vec<usize> = (0..days.len())
        .filter(|&day| shift(day) > TIMES_THE_USUAL_ERROR * usual_error)
        .collect();
    odd.sort_by(|&a, &b| shift(b).total_cmp(&shift(a)));
    odd.truncate(days.len() / DAYS_FOR_EACH_ODD_ONE);
    let mut sorted = SortedErrors::default();
    for (day, errors) in days.into_iter().enumerate() {
        if odd.contains(&day) {
            sorted.of_odd_days.extend(errors);
        } else {
            sorted.of_ordinary_days.extend(errors);
        }
    }
    sorted
}
