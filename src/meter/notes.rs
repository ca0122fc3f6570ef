//! What an answer says of a meter's steps.

use super::kind::LONGEST_STEP;
use super::step::{Finding, Found};
use crate::answer::error::quote;
use crate::answer::notes::{Caveat, Note};
use crate::time::DAY;
use crate::time::rfc3339::Time;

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

pub const GAP_MAKES_NO_STEP: Caveat = Caveat::new("gap_makes_no_step", |names| {
    format!("Readings of {names} lie over {DAYS} days apart, and the use between them is left out.")
});

pub const IS_NO_METER: Caveat = Caveat::new("is_no_meter", |names| {
    format!("The catalog gives no meter's kind to {names}, so increase and rate mean little.")
});

pub fn of_finding(line: &str, Finding { range, what }: Finding) -> Note {
    worded(quote(line), Time(range.from), Time(range.to), what).at(line, range)
}

fn worded(line: String, from: Time, to: Time, what: Found) -> Note {
    match what {
        Found::Rejected { count, first_value } => {
            let case = match count {
                1 => format!("{first_value} of {line} at {from}"),
                _ => format!("{count} of {line}, such as {first_value}, from {from} to {to}"),
            };
            Note::of_case("rejected", case, |cases| {
                format!("These meter readings were rejected as false: {cases}.")
            })
        }
        Found::NewRegister { from: old, to: new } => Note::of_case(
            "new_register",
            format!("{line} from {old} to {new} at {to}"),
            |cases| {
                format!("A jump is taken for a reset or another meter, and not for use: {cases}.")
            },
        ),
        Found::NewRate(ratio) => {
            let times = if ratio > 1.0 {
                format!("{ratio:.0} times")
            } else {
                format!("1/{:.0} of", ratio.recip())
            };
            Note::of_case(
                "new_rate",
                format!("from {to}, the rate of {line} is {times} what it was"),
                |cases| format!("A meter's unit seems to have changed: {cases}."),
            )
        }
        Found::LoneRise(rise) => Note::of_case(
            "lone_rise",
            format!("{} of {line} at {to}", rise as f32),
            |cases| {
                format!(
                    "A lone rise far above the meter's usual counts as use, though it may be another meter; the catalog's max_rate can rule it out: {cases}."
                )
            },
        ),
        Found::Stopped => Note::of_case("stopped", format!("{line} since {from}"), |cases| {
            format!(
                "A meter that otherwise never rests has stood still, and may be stuck: {cases}."
            )
        }),
        Found::Frozen => Note::of_case("frozen", format!("{line} from {from} to {to}"), |cases| {
            format!("A meter froze and caught up, so its use is spread: {cases}.")
        }),
    }
}
