//! The vehicles that a question is about.

use std::collections::HashSet;

use futures::{StreamExt, TryStreamExt, stream};

use super::id::{OfVehicle, VehicleId};
use super::names::{VehicleNames, note_silent_vehicles};
use crate::answer::error::{Error, Result};
use crate::answer::notes::{Caveat, Note};
use crate::engine::budget::estimates;
use crate::engine::read::slice::Slice;
use crate::engine::request::Request;
use crate::engine::select::choice::{Matcher, What};
use crate::engine::select::selection::Selection;
use crate::fleet::judge::survey::Survey;
use crate::time::TimeRange;

/// A vehicle's day, from its totals to its text.
pub const DAY_BYTES: usize = 600;

pub const VEHICLES_AT_ONCE: usize = 8;

/// The selected vehicles, with room reserved for reading them.
pub struct Vehicles {
    pub selection: Selection,
    pub slice: Slice,
    pub names: VehicleNames,
    reserved_bytes: usize,
}

impl Vehicles {
    /// `rows_of_each` is how many rows the answer is known to have for each vehicle.
    pub async fn select(
        request: &Request,
        matchers: &[Matcher],
        range: TimeRange,
        rows_of_each: usize,
    ) -> Result<Self> {
        let reader = &request.reader;
        let limits = &reader.bounds.limits;
        let selection = request.select(&What::Events, matchers)?;
        let slice = request
            .engine
            .listings
            .slice(&selection, reader, range)
            .await?;
        let count = slice.series().len();
        limits.check_report_series(count)?;
        limits.check_windows(count * rows_of_each)?;
        if count == 0 {
            reader.findings.note(Note::NoVehicleMatches);
        }
        let partitions = reader.bounds.partitions(slice.table(), 1, range);
        let reads = count.min(VEHICLES_AT_ONCE)
            * estimates::of_reads(slice.table(), 1, partitions, request.page_rows());
        request
            .memory()
            .reserve(reads + count * rows_of_each * DAY_BYTES)
            .await?;
        Ok(Self {
            names: VehicleNames::read(request).await?,
            selection,
            slice,
            reserved_bytes: reads,
        })
    }

    /// The rows that `read` gives for each vehicle, in the order of their ids.
    pub async fn rows<T, F>(
        &self,
        request: &Request,
        matchers: &[Matcher],
        read: impl Fn(Slice, VehicleId) -> F,
    ) -> Result<Vec<OfVehicle<T>>>
    where
        F: Future<Output = Result<(Vec<T>, Survey)>>,
    {
        let slice = &self.slice;
        request
            .reader
            .bounds
            .check_partitions(slice.table(), slice.series().len(), slice.range)?;
        let of_vehicles = stream::iter(slice.each_series()).map(|device| {
            let vehicle = self.names.of(device.name());
            let rows = read(device, vehicle.clone());
            async move { Ok::<_, Error>((vehicle, rows.await?)) }
        });
        let mut of_vehicles = of_vehicles.buffered(VEHICLES_AT_ONCE);
        let mut all = Vec::new();
        let mut silent = HashSet::new();
        while let Some((vehicle, (rows, survey))) = of_vehicles.try_next().await? {
            note_unseen_travel(request, &survey, &vehicle);
            if rows.is_empty() && survey.lack_of_events().is_some() {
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
        note_silent_vehicles(request, matchers, |id| !silent.contains(id));
        Ok(all)
    }
}

pub fn note_about(request: &Request, caveat: Caveat, vehicle: &VehicleId) {
    let name = vehicle.name.as_deref().unwrap_or(&vehicle.device_id);
    request.reader.findings.note(Note::of_line(caveat, name));
}

pub fn note_unseen_travel(request: &Request, survey: &Survey, vehicle: &VehicleId) {
    if survey.lack_of_fixes().is_some() {
        note_about(request, Caveat::DistanceUnknown, vehicle);
    }
}
