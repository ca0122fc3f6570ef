//! How many events on one side of a time can change the judgement of those on its other side.
//!
//! Both the reads round a range and the chunks of a journey go by this, so an event is judged alike
//! whatever range was asked for and however the pages fell.

use std::collections::VecDeque;

use super::event::{Event, NEIGHBOURHOOD};
use super::fuel::{LEVEL_MARGIN, NOISE_REACH, NOISE_READINGS};
use super::jitter::JITTER_FIXES;
use super::motion::PROGRESS_MARGIN;
use crate::fleet::settings::Fleet;
use crate::time::Order;

/// This many fixes beyond a stop are enough to judge those within it, even among strays.
const FIXES: usize = JITTER_FIXES + 9;
/// A refuel, the slosh that is joined to it and the level beyond that fit within this time.
const REFUEL_MARGIN: i64 = 3 * LEVEL_MARGIN;
/// A gauge that has risen by more than this over its last readings may be in a slow refuel.
const STILL_RISING: f64 = 1.0;

/// Is given events outwards from an edge, and says when it has had enough.
pub struct Context {
    edge: i64,
    /// `Asc` if the events come after the edge.
    side: Order,
    stop: i64,
    fixes: usize,
    /// The outermost fuel readings beyond the margin, each with its distance, innermost first.
    fuel: VecDeque<(i64, f64)>,
    /// The distances of the first and the last fuel reading from the edge.
    fuel_first_seen_at: Option<i64>,
    fuel_seen_at: Option<i64>,
    needs_fuel: bool,
}

impl Context {
    pub fn new(edge: i64, side: Order, fleet: &Fleet, has_fuel: bool) -> Self {
        Self {
            edge,
            side,
            stop: fleet.stop,
            fixes: 0,
            fuel: VecDeque::new(),
            fuel_first_seen_at: None,
            fuel_seen_at: None,
            needs_fuel: has_fuel,
        }
    }

    /// No event further than this from the edge is needed.
    pub fn reach(fleet: &Fleet) -> i64 {
        fleet.stop + 2 * NEIGHBOURHOOD
    }

    /// Returns whether the events up to this one are enough.
    pub fn add(&mut self, event: &Event) -> bool {
        let distance = (event.time - self.edge).abs();
        if distance > self.stop + PROGRESS_MARGIN && event.position.is_some() {
            self.fixes += 1;
        }
        self.needs_fuel = self.needs_fuel && !self.add_fuel(distance, event.fuel);
        self.fixes >= FIXES && !self.needs_fuel
    }

    /// Returns whether the fuel readings up to this one are enough.
    fn add_fuel(&mut self, distance: i64, fuel: Option<f64>) -> bool {
        let Some(level) = fuel else {
            // The reading before the edge makes a step with the next, however long ago it was.
            let awaits_first = self.side == Order::Desc && self.fuel_seen_at.is_none();
            let patience = if awaits_first {
                NEIGHBOURHOOD
            } else {
                NOISE_REACH
            };
            return distance - self.fuel_seen_at.unwrap_or(0) > patience;
        };
        let first_seen_at = *self.fuel_first_seen_at.get_or_insert(distance);
        self.fuel_seen_at = Some(distance);
        if distance - first_seen_at > REFUEL_MARGIN {
            self.fuel.push_back((distance, level));
        }
        let is_long_enough = |fuel: &VecDeque<(i64, f64)>, first: usize| {
            fuel.len() > first + NOISE_READINGS && distance - fuel[first].0 >= 2 * LEVEL_MARGIN
        };
        while is_long_enough(&self.fuel, 1) {
            self.fuel.pop_front();
        }
        is_long_enough(&self.fuel, 0) && self.rise() <= STILL_RISING
    }

    /// How much the outermost readings rise with time, from the mean of a few at each end.
    fn rise(&self) -> f64 {
        const FEW: usize = NOISE_READINGS / 2;
        let levels = || self.fuel.iter().map(|&(_, level)| level);
        let outwards =
            (levels().rev().take(FEW).sum::<f64>() - levels().take(FEW).sum::<f64>()) / FEW as f64;
        if self.side == Order::Asc {
            outwards
        } else {
            -outwards
        }
    }
}
