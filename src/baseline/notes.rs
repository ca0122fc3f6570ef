//! What an answer says of its baselines.

use super::findings::FEWEST_DAYS;
use crate::answer::notes::Caveat;

pub const TOO_LITTLE_HISTORY: Caveat = Caveat::new("too_little_history", |names| {
    format!(
        "There is too little history of {names} to learn from: it takes {FEWEST_DAYS} days with \
         hourly values in the year before the range. A later range may have them."
    )
});

pub const DRIVER_IS_LEFT_OUT: Caveat = Caveat::new("driver_is_left_out", |names| {
    format!(
        "The driver {names} is left out, since it has too few readings in the weeks before from. \
         Check its spelling."
    )
});

pub const NO_BASELINE_OF_HEADING: Caveat = Caveat::new("no_baseline_of_heading", |names| {
    format!("A heading has no baseline, so {names} has none.")
});
