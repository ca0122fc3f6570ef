//! The trips and visits of many vehicles, computed from their events on request.

use super::answers::{PlacedTrip, Visit};
use super::read::VehicleRead;
use super::trips::Trips;
use super::visits::Visits;
use crate::answer::error::{Error, Result};
use crate::answer::notes::{Caveat, Note};
use crate::engine::read::slice::Slice;
use crate::engine::request::Request;
use crate::engine::select::choice::Matcher;
use crate::fleet::settings::Fleet;
use crate::fleet::vehicles::chosen::{Vehicles, note_about};
use crate::fleet::vehicles::id::{OfVehicle, VehicleId};
use crate::time::TimeRange;

/// A question about the journeys of many vehicles.
#[derive(Clone, Debug)]
pub struct FleetQuestion {
    pub matchers: Vec<Matcher>,
    pub range: TimeRange,
    /// Replaces the fleet's setting.
    pub stop: Option<i64>,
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
