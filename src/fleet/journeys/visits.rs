//! Judged events to the visits that overlap a range, each of them whole.

use super::answers::Visit;
use super::episodes::Episodes;
use crate::fleet::judge::event::Event;
use crate::fleet::settings::Fleet;
use crate::time::TimeRange;
use crate::time::rfc3339::Time;

/// A few fixes outside a zone may be strays, but this many are not.
const FIXES_TO_LEAVE: usize = 5;

pub struct Visits<'a> {
    fleet: &'a Fleet,
    episodes: Episodes,
    /// The times of the first and the last fix that it was given.
    known: Option<(i64, i64)>,
}

impl<'a> Visits<'a> {
    pub fn new(fleet: &'a Fleet) -> Self {
        Self {
            fleet,
            episodes: Episodes::default(),
            known: None,
        }
    }

    pub fn add(&mut self, event: &Event) {
        if event.position.is_some() {
            let (_, last) = self.known.get_or_insert((event.time, event.time));
            *last = event.time;
            self.episodes.visit(event, self.fleet);
        }
    }

    pub fn finish(self, range: TimeRange) -> Vec<Visit> {
        let Some((first_fix, last_fix)) = self.known else {
            return Vec::new();
        };
        let mut visits = Vec::new();
        for visit in self.episodes.finish() {
            let fixes = TimeRange::new(visit.start, visit.end + 1);
            if range.overlaps(fixes) {
                visits.push(Visit {
                    zone: self.fleet.zones.names[visit.subject].clone(),
                    start: Time(visit.start),
                    end: Time(visit.end),
                    dwell_s: (visit.end - visit.start) as f64 / 1e3,
                    clipped: !range.covers(fixes)
                        || visit.start == first_fix
                        || visit.end == last_fix,
                });
            }
        }
        visits
    }
}

/// Is given events outwards from an end of a range, and says when the visits there have ended.
#[derive(Default)]
pub struct VisitContext {
    fixes: usize,
    /// The zones that the vehicle was in at the edge, each with the fixes since it was last there.
    zones: Vec<(usize, usize)>,
}

impl VisitContext {
    /// Returns whether the events up to this one are enough.
    pub fn add(&mut self, event: &Event, fleet: &Fleet) -> bool {
        if let Some(position) = event.position {
            self.fixes += 1;
            let inside: Vec<usize> = fleet.zones.at(position);
            for (zone, fixes_since) in &mut self.zones {
                *fixes_since = if inside.contains(zone) {
                    0
                } else {
                    *fixes_since + 1
                };
            }
            if self.fixes < FIXES_TO_LEAVE {
                self.zones.extend(inside.into_iter().map(|zone| (zone, 0)));
            }
            self.zones
                .retain(|&(_, fixes_since)| fixes_since < FIXES_TO_LEAVE);
        }
        self.fixes >= FIXES_TO_LEAVE && self.zones.is_empty()
    }
}
