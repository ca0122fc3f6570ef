//! The parameters that several of the fleet's routes take.

use std::sync::Arc;

use super::settings::{Fleet, parse_stop};
use super::state::FleetState;
use crate::answer::error::Result;
use crate::catalog::series::DEVICE;
use crate::engine::select::choice::Matcher;
use crate::http::choice::Labelled;
use crate::http::parameters::{Value, parameters};
use crate::http::range::{End, Start, range_between};
use crate::time::zone::Tz;
use crate::time::{DAY, TimeRange};

parameters! {
    pub struct OfFleet {
        /// Only this device, by its id or its name.
        device: Vec<String>,
        labelled: Labelled,
    }
}

parameters! {
    pub struct WithStop {
        /// How long a vehicle must stand to end a trip. Default: `fleet.stop`, which is `5m` unless
        /// the config sets it.
        stop: Option<Stop>,
    }
}

parameters! {
    pub struct Until {
        end: End,
        /// IANA zone for times without an offset. Default: `fleet.tz` for a bare date, and
        /// otherwise `UTC`.
        tz: Option<Tz>,
    }
}

parameters! {
    /// The range of an answer whose days are the fleet's.
    pub struct InDays {
        start: Start,
        until: Until,
    }
}

impl OfFleet {
    pub fn matchers(self) -> Vec<Matcher> {
        let named = Matcher::any_of(DEVICE, self.device.iter().map(String::as_str));
        [vec![named], self.labelled.labels.0].concat()
    }
}

pub struct Stop(i64);

impl Value for Stop {
    fn parse(text: &str) -> Result<Self, String> {
        parse_stop(text).map(Self)
    }
}

impl WithStop {
    /// The fleet's settings, as the request changes them.
    pub fn applied_to(&self, state: &FleetState) -> Arc<Fleet> {
        let mut fleet = state.settings();
        if let Some(Stop(stop)) = self.stop {
            Arc::make_mut(&mut fleet).stop = stop;
        }
        fleet
    }
}

impl Until {
    pub fn range_from(&self, start: &Start, now: i64) -> Result<TimeRange> {
        range_between(start, &self.end, DAY, now, self.tz.unwrap_or(Tz::UTC))
    }
}

impl InDays {
    pub fn at(&self, now: i64) -> Result<TimeRange> {
        self.until.range_from(&self.start, now)
    }
}
