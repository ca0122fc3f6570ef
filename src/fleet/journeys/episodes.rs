//! The times in which something holds: a vehicle is in a zone, or breaks a rule.

use std::collections::BTreeMap;

use geo::{Closest, ClosestPoint, Distance, Haversine, Point};

use crate::fleet::judge::event::{Event, kmh};
use crate::fleet::settings::{Fleet, RuleTest};

#[derive(Clone, Copy, Debug)]
pub struct Episode {
    /// The index of the zone or rule.
    pub subject: usize,
    pub start: i64,
    pub end: i64,
    pub peak: f64,
}

#[derive(Default)]
pub struct Episodes {
    open: BTreeMap<usize, Episode>,
    closed: Vec<Episode>,
}

impl Episodes {
    /// Whether this starts an episode.
    fn extend(&mut self, subject: usize, time: i64, measure: f64) -> bool {
        let is_new = !self.open.contains_key(&subject);
        let episode = self.open.entry(subject).or_insert(Episode {
            subject,
            start: time,
            end: time,
            peak: measure,
        });
        episode.end = time;
        episode.peak = episode.peak.max(measure);
        is_new
    }

    fn close(&mut self, is_over: impl Fn(&Episode) -> bool) {
        self.closed.extend(
            self.open
                .extract_if(.., |_, episode| is_over(episode))
                .map(|(_, episode)| episode),
        );
    }

    pub fn forget_closed(&mut self) {
        self.closed.clear();
    }

    /// Oldest first.
    pub fn finish(mut self) -> Vec<Episode> {
        self.close(|_| true);
        self.closed
            .sort_by_key(|episode| (episode.start, episode.subject));
        self.closed
    }

    /// Follows the zones. Returns whether the event's leg lies within one visit.
    pub fn visit(&mut self, event: &Event, fleet: &Fleet) -> bool {
        let Some(position) = event.position else {
            return false;
        };
        let zones: Vec<usize> = fleet.zones.at(position);
        self.close(|episode| event.leg.is_none() || !zones.contains(&episode.subject));
        let stays = !self.open.is_empty();
        for zone in zones {
            self.extend(zone, event.time, 0.0);
        }
        stays
    }

    /// Follows the rules of one device. Returns how many anomalies start at the event.
    pub fn check_rules(&mut self, event: &Event, fleet: &Fleet, device: &str) -> i64 {
        self.close(|episode| event.time - episode.end > fleet.stop);
        let mut started = 0;
        for (index, rule) in fleet.rules.iter().enumerate() {
            if rule.devices.is_empty() || rule.devices.contains(device) {
                match judge(&rule.test, event, fleet) {
                    Some((true, measure)) => {
                        started += i64::from(self.extend(index, event.time, measure))
                    }
                    Some((false, _)) => self.close(|episode| episode.subject == index),
                    None => {}
                }
            }
        }
        started
    }
}

/// Whether the event breaks the rule, and what was measured. `None` if the event cannot tell.
fn judge(test: &RuleTest, event: &Event, fleet: &Fleet) -> Option<(bool, f64)> {
    Some(match test {
        RuleTest::Speed { limit, zone } => {
            let of_leg = event
                .leg
                .filter(|leg| leg.millis > 0)
                .map(|leg| kmh(leg.metres, leg.millis) / fleet.kmh_per_unit);
            let speed = event.speed.or(of_leg)?;
            let applies = match zone {
                Some(zone) => fleet.zones.at(event.position?).contains(zone),
                None => true,
            };
            (applies && speed > *limit, speed)
        }
        RuleTest::EngineOn { period } => {
            let is_moving = match event.speed {
                Some(speed) => fleet.is_moving_at(speed),
                None => event.starts_trip || event.travelled_leg().is_some(),
            };
            let is_on = event.rpm.map_or(is_moving, |rpm| rpm > 0.0);
            (
                period.contains(event.time) && is_on,
                event.rpm.unwrap_or(0.0),
            )
        }
        RuleTest::OffRoute {
            metres,
            route,
            lon_scale,
        } => {
            let position = event.position?;
            let scaled = Point::new(position.x() * lon_scale, position.y());
            let segment = route.nearest_neighbor(scaled)?;
            let nearest = match segment.closest_point(&scaled) {
                Closest::Intersection(point) | Closest::SinglePoint(point) => point,
                Closest::Indeterminate => segment.start_point(),
            };
            let away =
                Haversine.distance(position, Point::new(nearest.x() / lon_scale, nearest.y()));
            (away > *metres, away)
        }
    })
}
