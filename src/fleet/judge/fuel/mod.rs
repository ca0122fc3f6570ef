//! A tank's gauge to refuels and fuel used. The gauge sloshes, so single readings are not trusted.

mod gauge;
mod refuels;

use std::ops::Range;

use self::gauge::Gauge;

pub use self::gauge::{LEVEL_MARGIN, NOISE_REACH, NOISE_READINGS};
use super::event::{Event, NEIGHBOURHOOD};

/// Gives each fuel reading the fuel used since the one before, and marks the refuels.
pub fn measure_fuel(events: &mut [Event], refuel_pct: f64) {
    let indices: Vec<usize> = (0..events.len())
        .filter(|&index| events[index].fuel.is_some())
        .collect();
    for neighbours in indices
        .chunk_by(|&a, &b| events_are_neighbours(events, a, b))
        .collect::<Vec<_>>()
    {
        let gauge = Gauge::new(
            neighbours
                .iter()
                .filter_map(|&index| Some((events[index].time, events[index].fuel?))),
        );
        let mut marker = Marker {
            events,
            indices: neighbours,
            gauge: &gauge,
        };
        let mut start = 0;
        let mut level_before_refuel = None;
        for refuel in refuels::find(&gauge, refuel_pct) {
            level_before_refuel =
                Some(marker.mark_use(start..refuel.start + 1, level_before_refuel));
            for reading in refuel.start + 1..=refuel.end {
                marker.event(reading).fuel_used = Some(0.0);
            }
            start = refuel.end;
        }
        marker.mark_use(start..neighbours.len(), level_before_refuel);
    }
}

fn events_are_neighbours(events: &[Event], earlier: usize, later: usize) -> bool {
    events[later].time - events[earlier].time <= NEIGHBOURHOOD
}

/// Writes what the gauge shows to the events that its readings came from.
struct Marker<'a> {
    events: &'a mut [Event],
    indices: &'a [usize],
    gauge: &'a Gauge,
}

impl Marker<'_> {
    fn event(&mut self, reading: usize) -> &mut Event {
        &mut self.events[self.indices[reading]]
    }

    /// Marks the readings from one refuel to the next, and returns the level at their end.
    fn mark_use(&mut self, readings: Range<usize>, level_before_refuel: Option<f64>) -> f64 {
        let mut level = self.gauge.settled_level(readings.start, &readings);
        self.event(readings.start).refuel = level_before_refuel.map(|before| level - before);
        for reading in readings.clone().skip(1) {
            let next_level = self.gauge.settled_level(reading, &readings);
            self.event(reading).fuel_used = Some(level - next_level);
            level = next_level;
        }
        level
    }
}
