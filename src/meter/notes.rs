//! What an answer says of a meter's steps.

use super::kind::LONGEST_STEP;
use crate::answer::notes::Caveat;
use crate::time::DAY;

const DAYS: i64 = LONGEST_STEP / DAY;

pub const NO_STEP: Caveat = Caveat::new("no_step", |names| {
    format!(
        "The use of {names} in this range is unknown: it takes a second reading, at most {DAYS} \
         days away, to make a meter step, and none falls in this range."
    )
});

pub const STEP_OUTLASTS_WINDOW: Caveat = Caveat::new("step_outlasts_window", |names| {
    format!(
        "A meter step of {names} is longer than the window in which it ends, so that window has \
         the use of earlier times too; gaps=spread shares it out."
    )
});

pub const STEP_OUTLASTS_RANGE: Caveat = Caveat::new("step_outlasts_range", |names| {
    format!(
        "A meter step of {names} is longer than the range of increase, so a value has the use of \
         earlier times too; rate is not affected."
    )
});

pub const GAP_MAKES_NO_STEP: Caveat = Caveat::new("gap_makes_no_step", |names| {
    format!("Readings of {names} lie over {DAYS} days apart, and the use between them is left out.")
});

pub const EARLIER_ROLLUPS: Caveat = Caveat::new("earlier_rollups", |names| {
    format!(
        "Rollups of {names} were made by earlier rules, which can take a meter's dip for a reset \
         or misjudge a heading. `trendgate rollup` redoes them while the raw rows live."
    )
});

pub const IS_NO_METER: Caveat = Caveat::new("is_no_meter", |names| {
    format!("The catalog gives no meter's kind to {names}, so increase and rate mean little.")
});
