//! The trips, tracks, visits and anomalies of vehicles, computed from their events on request.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::answers::{Anomaly, PlacedTrip, Trip, Visit};
use super::episodes::Episodes;
use super::read::VehicleRead;
use super::track::{Path, Track};
use super::trips::Trips;
use super::visits::Visits;
use crate::answer::error::{Error, Result};
use crate::engine::budget::estimates::POINT_BYTES;
use crate::engine::read::slice::Slice;
use crate::engine::request::Request;
use crate::fleet::judge::event::{Event, as_printed};
use crate::fleet::notes::{IDLING_UNKNOWN, NO_RPM, NO_RULES, NO_ZONES};
use crate::fleet::settings::RuleTest;
use crate::fleet::vehicles::chosen::{FleetQuestion, Vehicles};
use crate::fleet::vehicles::id::OfVehicle;
use crate::time::rfc3339::Time;

/// The trips by their start, and the number of dropped fixes.
pub async fn trips(
    request: &Request,
    question: &FleetQuestion,
) -> Result<(Vec<OfVehicle<PlacedTrip>>, usize)> {
    let vehicles = &Vehicles::select(request, question, 1).await?;
    let fleet = &*question.fleet;
    let dropped_fixes = &AtomicUsize::new(0);
    let read = |device: Slice| async move {
        let mut trips = Trips::new(fleet.stop, device.range);
        let read = VehicleRead::new(&request.reader, &device, fleet);
        let survey = read.follow(|event| _ = trips.add(event)).await?;
        vehicles.note_unseen_travel(&survey, device.name());
        dropped_fixes.fetch_add(trips.dropped_fixes, Relaxed);
        let trips = trips.finish();
        if !trips.is_empty() && !survey.has_rpm {
            vehicles.note_either(NO_RPM, IDLING_UNKNOWN, device.name());
        }
        let placed = trips.into_iter().map(|trip| trip.placed_in(&fleet.zones));
        Ok((placed.collect(), survey))
    };
    let mut trips: Vec<OfVehicle<PlacedTrip>> = vehicles.rows(read).await?;
    trips.sort_by_key(|trip| trip.row.trip.start);
    Ok((trips, dropped_fixes.load(Relaxed)))
}

pub async fn tracks(
    request: &Request,
    question: &FleetQuestion,
    tolerance_m: f64,
) -> Result<Vec<OfVehicle<(Trip, Path)>>> {
    let vehicles = &Vehicles::select(request, question, 1).await?;
    let fleet = &*question.fleet;
    let read = |device: Slice| async move {
        let mut track = Track::new(Trips::new(fleet.stop, device.range), tolerance_m);
        // How many fixes the lines keep shows only as they are drawn.
        let mut room = Ok(());
        let add = |event: &Event| {
            if room.is_ok() && track.add(event) {
                room = request.memory().grow_to(track.kept_fixes() * POINT_BYTES);
            }
        };
        let survey = VehicleRead::new(&request.reader, &device, fleet)
            .follow(add)
            .await?;
        vehicles.note_unseen_travel(&survey, device.name());
        room.map(|()| (track.finish(), survey))
    };
    vehicles.rows(read).await
}

/// Sorted by their start. With no `zones`, those to any zone.
pub async fn visits(
    request: &Request,
    question: &FleetQuestion,
    zones: &[String],
) -> Result<Vec<OfVehicle<Visit>>> {
    let vehicles = &Vehicles::select(request, question, 1).await?;
    let fleet = &*question.fleet;
    let is_unknown =
        |zone: &&String| request.covers_zone(zone) && !fleet.zones.names.contains(zone);
    if let Some(unknown) = zones.iter().find(is_unknown) {
        let why = "no geofence has that name; /v1/geofences lists them";
        return Err(Error::bad_parameter("zone", unknown, why));
    }
    if fleet.zones.names.is_empty() {
        request.reader.findings.note(NO_ZONES);
        // One vehicle's answer still says what its events lack, which is not worth a whole fleet's reads.
        if !question.is_of_one {
            return Ok(Vec::new());
        }
    }
    let read = |device: Slice| async move {
        let mut visits = Visits::new(fleet);
        let read = VehicleRead::new(&request.reader, &device, fleet).with_whole_visits();
        let survey = read.follow(|event| visits.add(event)).await?;
        let mut visits = visits.finish(device.range);
        if visits.is_empty() || !question.is_of_one {
            vehicles.note_unseen_travel(&survey, device.name());
        }
        visits.retain(|visit| zones.is_empty() || zones.contains(&visit.zone));
        Ok((visits, survey))
    };
    let mut visits = vehicles.rows(read).await?;
    visits.sort_by_key(|visit| visit.row.start);
    Ok(visits)
}

pub async fn anomalies(
    request: &Request,
    question: &FleetQuestion,
) -> Result<Vec<OfVehicle<Anomaly>>> {
    let vehicles = Vehicles::select(request, question, 1).await?;
    let fleet = &*question.fleet;
    if fleet.rules.is_empty() {
        request.reader.findings.note(NO_RULES);
        if !question.is_of_one {
            return Ok(Vec::new());
        }
    }
    let read = |device: Slice| async move {
        let mut episodes = Episodes::default();
        let add = |event: &Event| {
            if device.range.contains(event.time) {
                episodes.check_rules(event, fleet, device.name());
            }
        };
        let survey = VehicleRead::new(&request.reader, &device, fleet)
            .follow(add)
            .await?;
        let anomalies = episodes.finish().into_iter().map(|episode| Anomaly {
            rule: fleet.rules[episode.subject].name.clone(),
            start: Time(episode.start),
            end: Time(episode.end),
            peak: as_printed(episode.peak),
            unit: match fleet.rules[episode.subject].test {
                RuleTest::Speed { .. } => fleet.speed_unit(),
                RuleTest::EngineOn { .. } => "rpm",
                RuleTest::OffRoute { .. } => "m",
            },
        });
        Ok((anomalies.collect(), survey))
    };
    let mut anomalies: Vec<OfVehicle<Anomaly>> = vehicles.rows(read).await?;
    anomalies.sort_by_key(|anomaly| anomaly.row.start);
    Ok(anomalies)
}
