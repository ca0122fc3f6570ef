//! Judges each event by its neighbours: is its fix real, did the vehicle travel, did it refuel?

use super::context::Context;
use super::event::Event;
use super::{frozen, fuel, motion, resent, stops, strays};
use crate::fleet::settings::Fleet;
use crate::time::Order;

/// Events are judged about this many at a time, which bounds the memory of a long range.
const CHUNK_EVENTS: usize = 4_096;

/// Judges consecutive events. Those near either end may be judged otherwise once more are known.
pub fn judge(events: &mut [Event], fleet: &Fleet) {
    for event in events.iter_mut() {
        event
            .speed
            .take_if(|speed| *speed * fleet.kmh_per_unit > fleet.implausible_kmh);
    }
    resent::drop_resent(events);
    let fixes = strays::drop_strays(events, fleet);
    motion::measure_legs(events, &fixes, fleet);
    frozen::reckon_frozen_legs(events, &fixes, fleet);
    stops::mark_trips(events, &fixes, fleet);
    stops::mark_idling(events, &fixes, fleet);
    fuel::measure_fuel(events, fleet.refuel_pct);
}

/// Takes events in ascending time, and passes each on once its judgement is final.
pub struct Journey<'a> {
    fleet: &'a Fleet,
    /// The events as they came. The first `passed` are kept only as context for the rest.
    events: Vec<Event>,
    passed: usize,
    /// The next chunk is judged when there are this many events.
    due_at: usize,
    judged: Vec<Event>,
}

impl<'a> Journey<'a> {
    pub fn new(fleet: &'a Fleet) -> Self {
        Self {
            fleet,
            events: Vec::new(),
            passed: 0,
            due_at: CHUNK_EVENTS,
            judged: Vec::new(),
        }
    }

    pub fn add(&mut self, events: impl Iterator<Item = Event>, out: &mut impl FnMut(&Event)) {
        self.events.extend(events);
        if self.events.len() < self.due_at {
            return;
        }
        let final_end = self.context_start(self.events.len(), Order::Asc);
        if final_end > self.passed {
            self.pass_on(final_end, out);
            let unneeded = self.context_start(final_end, Order::Desc);
            self.events.drain(..unneeded);
            self.passed -= unneeded;
        }
        // The context is judged again with each chunk, so a chunk is never smaller than it.
        self.due_at = self.events.len() + self.events.len().max(CHUNK_EVENTS);
    }

    pub fn finish(mut self, out: &mut impl FnMut(&Event)) {
        self.pass_on(self.events.len(), out);
    }

    fn pass_on(&mut self, end: usize, out: &mut impl FnMut(&Event)) {
        self.judged.clone_from(&self.events);
        judge(&mut self.judged, self.fleet);
        self.judged[self.passed..end].iter().for_each(out);
        self.passed = end;
    }

    /// The first index of some events that end at `end` and are enough context.
    ///
    /// They are context for what follows them if `side` is `Desc`, and else for what precedes them.
    fn context_start(&self, end: usize, side: Order) -> usize {
        let reach = Context::reach(self.fleet);
        let mut count = 32;
        while count < end {
            let candidates = &self.events[end - count..end];
            let edge = if side == Order::Asc {
                candidates[0].time
            } else {
                candidates[count - 1].time
            };
            let mut context = Context::new(edge, side, self.fleet, true);
            let mut outwards = side.indices(count).map(|index| &candidates[index]);
            if outwards.any(|event| context.add(event) || (event.time - edge).abs() > reach) {
                return end - count;
            }
            count *= 2;
        }
        0
    }
}
