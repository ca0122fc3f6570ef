//! The vehicles that a question is about.

use std::collections::HashSet;
use std::sync::Arc;

use futures::{StreamExt, TryFutureExt, TryStreamExt, stream};

use super::id::OfVehicle;
use super::names::{LoadedNames, VehicleNames, note_silent_vehicles};
use crate::answer::error::Result;
use crate::answer::notes::{Caveat, Note};
use crate::catalog::series::DEVICE;
use crate::engine::budget::estimates;
use crate::engine::notes::NO_DEVICE_DATA;
use crate::engine::read::slice::Slice;
use crate::engine::request::Request;
use crate::engine::select::choice::{Matcher, What};
use crate::engine::select::selection::Selection;
use crate::fleet::judge::survey::Survey;
use crate::fleet::notes;
use crate::fleet::notes::{DISTANCE_UNKNOWN, NO_VEHICLE_MATCHES, POSITION_WAS_FROZEN};
use crate::fleet::settings::Fleet;
use crate::time::TimeRange;

/// A vehicle's day, from its totals to its text.
pub const DAY_BYTES: usize = 600;

pub const VEHICLES_AT_ONCE: usize = 8;

pub enum Whose {
    /// The vehicle in the path. Its answer speaks of "this device", and says more of what it lacks.
    One(String),
    Many(Vec<Matcher>),
}

#[derive(Clone)]
pub struct FleetQuestion {
    pub matchers: Vec<Matcher>,
    pub is_of_one: bool,
    pub range: TimeRange,
    pub fleet: Arc<Fleet>,
}

impl FleetQuestion {
    pub fn new(whose: Whose, range: TimeRange, fleet: Arc<Fleet>) -> Self {
        let (matchers, is_of_one) = match whose {
            Whose::One(device) => (vec![Matcher::any_of(DEVICE, [device.as_str()])], true),
            Whose::Many(matchers) => (matchers, false),
        };
        Self {
            matchers,
            is_of_one,
            range,
            fleet,
        }
    }
}

/// The selected vehicles, with room reserved for reading them.
pub struct Vehicles<'a> {
    request: &'a Request,
    question: &'a FleetQuestion,
    pub selection: Selection,
    pub slice: Slice,
    pub names: VehicleNames,
    reserved_bytes: usize,
}

impl<'a> Vehicles<'a> {
    /// `rows_of_each` is how many rows the answer is known to have for each vehicle.
    pub async fn select(
        request: &'a Request,
        question: &'a FleetQuestion,
        rows_of_each: usize,
    ) -> Result<Self> {
        let range = question.range;
        let reader = &request.reader;
        let limits = &reader.bounds.limits;
        let selection = request.select(&What::Events, &question.matchers)?;
        let slice = request
            .engine
            .listings
            .slice(&selection, reader, range)
            .await?;
        let count = slice.series().len();
        limits.check_report_series(count)?;
        limits.check_windows(count * rows_of_each)?;
        if count == 0 {
            reader.findings.note(NO_VEHICLE_MATCHES);
        }
        let partitions = reader.bounds.partitions(slice.table(), 1, range);
        let reads = count.min(VEHICLES_AT_ONCE)
            * estimates::of_reads(slice.table(), 1, partitions, request.page_rows());
        request
            .memory()
            .reserve(reads + count * rows_of_each * DAY_BYTES)
            .await?;
        // The answer about one vehicle does not name it.
        let names = if question.is_of_one {
            VehicleNames::with_loaded(request, LoadedNames::default())
        } else {
            VehicleNames::read(request).await?
        };
        Ok(Self {
            request,
            question,
            names,
            selection,
            slice,
            reserved_bytes: reads,
        })
    }

    /// The rows that `read` gives for each vehicle, in the order of their ids.
    pub async fn rows<T, F>(&self, read: impl Fn(Slice) -> F) -> Result<Vec<OfVehicle<T>>>
    where
        F: Future<Output = Result<(Vec<T>, Survey)>>,
    {
        let Self { request, slice, .. } = self;
        request
            .reader
            .bounds
            .check_partitions(slice.table(), slice.series().len(), slice.range)?;
        let of_vehicles = stream::iter(slice.each_series()).map(|device| {
            let vehicle = self.names.of(device.name());
            read(device).map_ok(|found| (vehicle, found))
        });
        let mut of_vehicles = of_vehicles.buffered(VEHICLES_AT_ONCE);
        let mut all = Vec::new();
        let mut silent = HashSet::new();
        while let Some((vehicle, (rows, survey))) = of_vehicles.try_next().await? {
            if rows.is_empty() && survey.is_silent() {
                silent.insert(vehicle.device_id.clone());
            }
            all.extend(rows.into_iter().map(|row| OfVehicle {
                vehicle: vehicle.clone(),
                row,
            }));
            request
                .memory()
                .grow_to(self.reserved_bytes / 2 + all.len() * DAY_BYTES)?;
        }
        self.note_silent(|id| !silent.contains(id));
        Ok(all)
    }

    pub fn note(&self, caveat: Caveat, id: &str) {
        let vehicle = self.names.of(id);
        let name = vehicle.name.as_deref().unwrap_or(&vehicle.device_id);
        self.request.reader.findings.note(caveat.about(name));
    }

    /// Notes the first if the question is about one vehicle, and otherwise the second.
    pub fn note_either(&self, of_one: Note, of_many: Caveat, id: &str) {
        if self.question.is_of_one {
            self.request.reader.findings.note(of_one);
        } else {
            self.note(of_many, id);
        }
    }

    pub fn note_unseen_travel(&self, survey: &Survey, id: &str) {
        if let Some(range) = survey.reckoned {
            self.note_either(notes::position_was_frozen(range), POSITION_WAS_FROZEN, id);
        }
        if let Some(why) = survey.lack_of_fixes() {
            self.note_either(why, DISTANCE_UNKNOWN, id);
        }
    }

    /// Notes each vehicle that was asked for by name, and of which nothing is known.
    pub fn note_silent(&self, is_known: impl Fn(&str) -> bool) {
        if !self.question.is_of_one {
            note_silent_vehicles(self.request, &self.question.matchers, is_known);
        } else if !is_known(self.slice.name()) && !self.slice.range.is_empty() {
            self.request.reader.findings.note(NO_DEVICE_DATA);
        }
    }
}
