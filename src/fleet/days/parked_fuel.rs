//! Tells which steps of the fuel gauge a vehicle spent parked.

use crate::fleet::judge::event::Event;
use crate::fleet::settings::Fleet;
use crate::time::{HOUR, MINUTE};

/// Many gauges are read only with the ignition on. So a step that is this long counts even though
/// the vehicle worked for a little of it.
const LONG_STEP: i64 = HOUR;
const LITTLE_WORK: i64 = 5 * MINUTE;
/// In percent of a tank. A reading on the move may be off by nearly this much.
const SLOSH_PCT: f64 = 8.0;

#[derive(Clone, Copy)]
struct Reading {
    time: i64,
    level: f64,
    is_moving: bool,
}

/// What has happened since the last fuel reading.
#[derive(Default)]
pub struct ParkedFuel {
    last: Option<Reading>,
    work_millis: i64,
    /// When the last event was, if it showed the engine running or the vehicle moving.
    busy_at: Option<i64>,
    was_busy: bool,
}

impl ParkedFuel {
    /// Takes every event in turn. At the end of a step of the gauge, it gives the fuel that went
    /// while the vehicle was parked, which is zero for a step of work.
    pub fn add(&mut self, event: &Event, fleet: &Fleet) -> Option<f64> {
        // A stopped engine and a position that stays outweigh the speed.
        let is_off = event.rpm == Some(0.0) && event.position.is_some() && !event.is_in_trip;
        let is_moving = !is_off
            && event
                .speed
                .map_or(event.is_in_trip, |speed| fleet.is_moving_at(speed));
        let is_busy = is_moving || event.rpm.is_some_and(|rpm| rpm > 0.0);
        self.note_work(event, is_busy);
        let reading = Reading {
            time: event.time,
            level: event.fuel?,
            is_moving,
        };
        let next = Self {
            last: Some(reading),
            work_millis: 0,
            busy_at: self.busy_at,
            was_busy: is_busy,
        };
        let step = std::mem::replace(self, next);
        let can_tell = event.position.is_some() || event.speed.or(event.rpm).is_some();
        let used = event.fuel_used.filter(|_| can_tell)?;
        if event.refuel.is_some() {
            return Some(0.0);
        }
        Some(step.loss(step.last?, reading, used))
    }

    fn note_work(&mut self, event: &Event, is_busy: bool) {
        // Without positions there are no legs, and only two busy events in a row show work.
        let since_busy = self.busy_at.map(|before| event.time - before);
        let seen_busy = since_busy.filter(|&millis| is_busy && millis < LONG_STEP);
        let moving = event.leg.map_or(0, |leg| leg.moving_millis);
        self.work_millis += seen_busy.unwrap_or(0).max(moving + event.idle_millis);
        self.busy_at = is_busy.then_some(event.time);
        self.was_busy |= is_busy || event.is_in_trip;
    }

    /// `used` is the fall of the settled level.
    fn loss(&self, first: Reading, last: Reading, used: f64) -> f64 {
        if last.time - first.time < LONG_STEP {
            let is_parked = self.work_millis == 0 && !self.was_busy;
            return if is_parked { used } else { 0.0 };
        }
        // The settled levels round a silence take in the driving on each side, so they overstate
        // its fall. The readings themselves are better, if they were taken at rest.
        let fall = first.level - last.level;
        let is_calm = !first.is_moving && !last.is_moving && (fall - used).abs() < SLOSH_PCT;
        match self.work_millis <= LITTLE_WORK {
            true if is_calm => fall,
            true if used >= SLOSH_PCT => used,
            _ => 0.0,
        }
    }
}
