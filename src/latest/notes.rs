//! What an answer says of latest values.

use crate::answer::notes::{Caveat, Note};

pub const FUTURE_LATEST: Caveat = Caveat::new("future_latest", |names| {
    format!(
        "The latest table dates {names} over a day ahead. The newest true reading of the last \
         month is shown in its place, or null."
    )
});

pub const NO_SUCH_LATEST_POINT: Note = Note::fixed(
    "no_such_latest_point",
    "The site has no such point; leave out point= and match= to list them.",
);

pub const NOT_ALL_CHECKED: Note = Note::fixed(
    "not_all_checked",
    "Some stale values have not yet been checked for a newer reading, which a late one may have overwritten. Later requests check them, and at=now checks all.",
);

pub const HAS_NO_HABIT: Caveat = Caveat::new("has_no_habit", |names| {
    format!(
        "The habit of {names} is not known, so most faults cannot show. It takes two days of readings, and `trendgate rollup`."
    )
});

pub const HABITS_UNREAD: Note = Note::fixed(
    "habits_unread",
    "The points' habits could not be read, so no fault is shown.",
);

pub const SITE_HAS_NO_POINTS: Caveat = Caveat::new("site_has_no_points", |names| {
    format!("No point is known at {names}; /v1/sites lists the sites.")
});
