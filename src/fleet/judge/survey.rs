//! What a vehicle's events in a range cannot tell.

use geo::{Distance, Haversine, Point};

use super::event::{Event, SAME_PLACE_M};
use crate::answer::notes::Note;
use crate::fleet::notes::{self, NO_POSITIONS};
use crate::time::TimeRange;

pub struct Survey {
    range: TimeRange,
    last_fix: Option<(i64, Point)>,
    has_events: bool,
    has_fixes: bool,
    pub has_rpm: bool,
    /// Some have expired, which has a note of its own.
    pub has_lost_events: bool,
    /// The first silence that is too long for a leg, and after which the vehicle was elsewhere.
    moved_unseen: Option<TimeRange>,
    /// From the first to the last event whose position was frozen.
    pub reckoned: Option<TimeRange>,
}

impl Survey {
    pub fn new(range: TimeRange) -> Self {
        Self {
            range,
            last_fix: None,
            has_events: false,
            has_fixes: false,
            has_rpm: false,
            has_lost_events: false,
            moved_unseen: None,
            reckoned: None,
        }
    }

    pub fn add(&mut self, event: &Event) {
        let is_inside = self.range.contains(event.time);
        self.has_events |= is_inside;
        self.has_rpm |= is_inside && event.rpm.is_some();
        if is_inside && event.is_reckoned {
            self.reckoned
                .get_or_insert(TimeRange::new(event.time, event.time))
                .to = event.time;
        }
        let Some(position) = event.position else {
            return;
        };
        self.has_fixes |= is_inside;
        if let Some((time, before)) = self.last_fix.replace((event.time, position))
            && is_inside
            && event.leg.is_none()
            && Haversine.distance(before, position) >= SAME_PLACE_M
        {
            self.moved_unseen
                .get_or_insert(TimeRange::new(time, event.time));
        }
    }

    /// Whether the range has nothing to say of the vehicle, and no other note says why.
    pub fn is_silent(&self) -> bool {
        !self.has_events && !self.has_lost_events && !self.range.is_empty()
    }

    /// Why its distance may be more than its legs show, if that is so.
    pub fn lack_of_fixes(&self) -> Option<Note> {
        if self.has_events && !self.has_fixes {
            return Some(NO_POSITIONS);
        }
        self.moved_unseen.map(notes::moved_unseen)
    }
}
