//! Judged events to trips.

use geo::Point;

use super::answers::Trip;
use crate::fleet::judge::event::{Event, as_printed};
use crate::meter::add_steps;
use crate::time::TimeRange;
use crate::time::rfc3339::Time;

/// What an event did to the list of trips.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    /// A trip may begin at this time and place.
    pub begins_at: Option<(i64, Point)>,
    /// The event's fix follows that beginning, and is part of the trip if the trip goes on.
    pub has_fix: bool,
    /// The last trip now ends at the event's fix.
    pub is_extended: bool,
}

pub struct Trips {
    stop: i64,
    range: TimeRange,
    last_position: Option<Point>,
    /// The trip so far, with any pause since its last travelled leg.
    running: Option<Trip>,
    /// Whether `trips` ends with that trip, which it does from its first travelled leg on.
    is_listed: bool,
    trips: Vec<Trip>,
    pub dropped_fixes: usize,
}

pub fn higher(a: Option<f64>, b: Option<f64>) -> Option<f64> {
    a.into_iter().chain(b).reduce(f64::max)
}

impl Trips {
    pub fn new(stop: i64, range: TimeRange) -> Self {
        Self {
            stop,
            range,
            last_position: None,
            running: None,
            is_listed: false,
            trips: Vec::new(),
            dropped_fixes: 0,
        }
    }

    pub fn add(&mut self, event: &Event) -> Progress {
        let position_before = self.last_position;
        self.last_position = event.position.or(position_before);
        if !self.range.contains(event.time) {
            self.leave_range(event);
            return Progress::default();
        }
        self.dropped_fixes += usize::from(event.is_dropped);
        let leg = event.travelled_leg();
        let mut progress = Progress::default();
        if let (true, Some(leg), Some(position)) =
            (event.starts_trip && event.is_in_trip, leg, position_before)
        {
            progress = self.begin(event.time - leg.moving_millis, position, None);
        } else if !event.is_in_trip
            || self.running.is_none()
            || (!self.is_listed && leg.is_none() && event.position.is_some())
        {
            self.running = None;
            return match event.position {
                Some(position) if event.starts_trip || event.is_in_trip => {
                    self.begin(event.time, position, Some(event))
                }
                _ => progress,
            };
        }
        self.extend(event);
        Progress {
            has_fix: event.position.is_some(),
            is_extended: leg.is_some(),
            ..progress
        }
    }

    /// The first event after the range shows whether the range has cut the last trip.
    fn leave_range(&mut self, event: &Event) {
        let goes_on = self.running.take().is_some()
            && self.is_listed
            && event.is_in_trip
            && !event.starts_trip;
        if goes_on && let Some(trip) = self.trips.last_mut() {
            trip.clipped = true;
        }
    }

    /// `first` is the event at that time, unless the trip begins in a silence.
    fn begin(&mut self, time: i64, position: Point, first: Option<&Event>) -> Progress {
        self.is_listed = false;
        self.running = Some(Trip {
            start: Time(time),
            end: Time(time),
            start_pos: position.into(),
            end_pos: position.into(),
            distance_m: 0.0,
            max_speed: first.and_then(|event| event.speed),
            idle_s: first.and_then(|event| event.rpm).map(|_| 0.0),
            fuel_used_pct: None,
            clipped: first.is_some_and(|event| event.is_in_trip),
        });
        Progress {
            begins_at: Some((time, position)),
            ..Progress::default()
        }
    }

    fn extend(&mut self, event: &Event) {
        let Some(trip) = &mut self.running else {
            return;
        };
        trip.fuel_used_pct = add_steps(trip.fuel_used_pct, event.fuel_used);
        trip.idle_s = add_steps(trip.idle_s, event.idle_seconds());
        trip.max_speed = higher(trip.max_speed, event.speed.filter(|_| !event.is_dropped));
        let (Some(leg), Some(position)) = (event.travelled_leg(), event.position) else {
            return;
        };
        trip.distance_m += leg.metres;
        trip.end = Time(event.time);
        trip.end_pos = position.into();
        if std::mem::replace(&mut self.is_listed, true) {
            self.trips.pop();
        }
        self.trips.push(*trip);
    }

    pub fn finish(mut self) -> Vec<Trip> {
        for trip in &mut self.trips {
            trip.max_speed = trip.max_speed.map(as_printed);
            // A few legs of jitter can point backwards.
            trip.distance_m = trip.distance_m.max(0.0);
            let is_near_start = trip.start.0 - self.stop < self.range.from;
            let is_near_end = trip.end.0 + self.stop >= self.range.to;
            trip.clipped |= is_near_start || is_near_end;
        }
        self.trips
    }
}
