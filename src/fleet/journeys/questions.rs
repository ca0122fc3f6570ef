//! The trips and visits of many vehicles, computed from their events on request.

use std::collections::HashSet;

use futures::{StreamExt, TryStreamExt, stream};

use super::read::VehicleRead;
use super::survey::Survey;
use super::trips::Trips;
use super::visits::Visits;
use crate::answer::error::{Error, Result};
use crate::answer::notes::{Caveat, Note};
use crate::engine::budget::estimates as memory;
use crate::engine::budget::estimates::DAY_BYTES;
use crate::engine::read::slice::Slice;
use crate::engine::request::Request;
use crate::engine::select::choice::{FleetQuestion, Matcher, What};
use crate::engine::select::selection::Selection;
use crate::fleet::days::totals::{OfVehicle, PlacedTrip, VehicleId, Visit};
use crate::fleet::settings::Fleet;
use crate::fleet::vehicles::names::{VehicleNames, note_silent_vehicles};
use crate::time::TimeRange;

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
            * memory::of_reads(slice.table(), 1, partitions, request.page_rows());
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
    async fn rows<T, F>(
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

/// Sorted by their start.
pub async fn trips(
    request: &Request,
    question: &FleetQuestion,
) -> Result<Vec<OfVehicle<PlacedTrip>>> {
    let vehicles = Vehicles::select(request, &question.matchers, question.range, 1).await?;
    let fleet = &Fleet {
        stop: question.stop.unwrap_or(request.fleet.stop),
        ..Fleet::clone(&request.fleet)
    };
    let read = |device: Slice, vehicle: VehicleId| async move {
        let mut trips = Trips::new(fleet.stop, device.range);
        let read = VehicleRead::new(&request.reader, &device, fleet);
        let survey = read.follow(|event| _ = trips.add(event)).await?;
        let trips = trips.finish();
        if !trips.is_empty() && !survey.has_rpm {
            note_about(request, Caveat::IdlingUnknown, &vehicle);
        }
        let placed = trips.into_iter().map(|trip| trip.placed_in(&fleet.zones));
        Ok((placed.collect(), survey))
    };
    let mut trips: Vec<OfVehicle<PlacedTrip>> =
        vehicles.rows(request, &question.matchers, read).await?;
    trips.sort_by_key(|trip| trip.row.trip.start);
    Ok(trips)
}

/// Sorted by their start. With no `zones`, those to any zone.
pub async fn visits(
    request: &Request,
    question: &FleetQuestion,
    zones: &[&str],
) -> Result<Vec<OfVehicle<Visit>>> {
    let vehicles = Vehicles::select(request, &question.matchers, question.range, 1).await?;
    let fleet = &*request.fleet;
    if let Some(unknown) = zones
        .iter()
        .find(|zone| !fleet.zones.names.iter().any(|name| name == *zone))
    {
        return Err(Error::bad_parameter(
            "zone",
            unknown,
            "no geofence has that name; /v1/geofences lists them",
        ));
    }
    if fleet.zones.names.is_empty() {
        request.reader.findings.note(Note::NoZones);
        return Ok(Vec::new());
    }
    let read = |device: Slice, _: VehicleId| async move {
        let mut visits = Visits::new(fleet);
        let read = VehicleRead::new(&request.reader, &device, fleet).with_whole_visits();
        let survey = read.follow(|event| visits.add(event)).await?;
        let mut visits = visits.finish(device.range);
        visits.retain(|visit| zones.is_empty() || zones.contains(&visit.zone.as_str()));
        Ok((visits, survey))
    };
    let mut visits = vehicles.rows(request, &question.matchers, read).await?;
    visits.sort_by_key(|visit| visit.row.start);
    Ok(visits)
}
