//! Every reading of a range, for the functions that need them all, and the memory that a query
//! holds.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::answer::error::Result;
use crate::engine::driver::{Recipe, Reducer, SeriesRead, Surroundings};
use crate::engine::line::Figures;
use crate::engine::plan::Plan;
use crate::engine::request::Request;
use crate::readings::Reading;
use crate::readings::feed::{Consumer, SeriesData, feed};
use crate::readings::hour::Hour;

/// A value of a column or a reading, and its text if it is part of the answer.
pub const VALUE_BYTES: usize = 64;

/// All that has been read for a query. Some of it may have been let go since.
#[derive(Clone)]
pub struct HeldValues {
    request: Request,
    count: Arc<AtomicUsize>,
}

impl HeldValues {
    pub fn new(request: &Request) -> Self {
        Self {
            request: request.clone(),
            count: Arc::default(),
        }
    }

    /// Returns how many there were before.
    pub fn add(&self, values: usize) -> usize {
        self.count.fetch_add(values, Relaxed)
    }

    /// For vectors, which count what was read for them too.
    pub fn hold(&self, size: usize) -> Result<()> {
        self.request.reader.bounds.limits.check_held_values(size)?;
        self.request.memory().grow_to(size * VALUE_BYTES)
    }

    pub fn make_room(&self, more: usize) -> Result<()> {
        self.request
            .memory()
            .grow_to((self.count.load(Relaxed) + more) * VALUE_BYTES)
    }
}

pub struct SamplesRecipe {
    pub plan: Plan,
    pub held: HeldValues,
}

impl Recipe for SamplesRecipe {
    type Reducer = EveryReading;

    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn reducer(&self, _: &SeriesRead, _: Surroundings) -> EveryReading {
        EveryReading {
            readings: Vec::new(),
            held: self.held.clone(),
        }
    }
}

pub struct EveryReading {
    readings: Vec<Reading>,
    held: HeldValues,
}

impl Consumer for EveryReading {
    fn add_readings(&mut self, readings: &[Reading]) {
        self.readings.extend(readings);
        // A reading takes half as much as a value that may become text.
        self.held.add(readings.len() / 2);
    }

    /// The plan of every reading gives no hours.
    fn add_hour(&mut self, _: &Hour) {}
}

impl Reducer for EveryReading {
    fn add(&mut self, data: &SeriesData, series: &SeriesRead) -> Result<()> {
        feed(data, &series.slice.fields, std::slice::from_mut(self));
        self.held.make_room(0)
    }

    fn finish(self, series: &SeriesRead) -> Vec<Figures> {
        vec![Figures::of_readings(
            series.slice.fields[0].kind,
            self.readings,
        )]
    }
}
