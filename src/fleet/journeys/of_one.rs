//! One vehicle's answers, computed from its events on request.

use super::answers::{Anomaly, PlacedTrip, Trip, Visit};
use super::episodes::Episodes;
use super::read::VehicleRead;
use super::track::{Path, Track};
use super::trips::Trips;
use super::visits::Visits;
use crate::answer::error::Result;
use crate::answer::notes::Note;
use crate::catalog::series::DEVICE;
use crate::engine::budget::estimates::{self, POINT_BYTES};
use crate::engine::read::slice::Slice;
use crate::engine::request::Request;
use crate::engine::select::choice::{Matcher, What};
use crate::fleet::days::totals::Day;
use crate::fleet::judge::event::{Event, as_printed};
use crate::fleet::judge::survey::Survey;
use crate::fleet::settings::Fleet;
use crate::fleet::vehicles::chosen::DAY_BYTES;
use crate::time::TimeRange;
use crate::time::rfc3339::Time;

/// A question about the journeys of one vehicle.
#[derive(Clone, Debug)]
pub struct VehicleQuestion {
    pub device: String,
    pub range: TimeRange,
    /// Replaces the fleet's setting.
    pub stop: Option<i64>,
}

/// The vehicle's events, and the fleet's settings as the question changes them.
async fn select(request: &Request, question: &VehicleQuestion) -> Result<(Slice, Fleet)> {
    let matchers = [Matcher::any_of(DEVICE, [question.device.as_str()])];
    let selection = request.select(&What::Events, &matchers)?;
    let slice = request
        .engine
        .listings
        .slice(&selection, &request.reader, question.range)
        .await?;
    let partitions = request
        .reader
        .bounds
        .partitions(slice.table(), 1, slice.range);
    request.reader.bounds.limits.check_partitions(partitions)?;
    let reads = estimates::of_reads(slice.table(), 1, partitions, request.page_rows());
    let days = request.fleet.days(slice.range).about_windows();
    request.memory().reserve(reads + days * DAY_BYTES).await?;
    let mut fleet = Fleet::clone(&request.fleet);
    fleet.stop = question.stop.unwrap_or(fleet.stop);
    Ok((slice, fleet))
}

/// Notes what the events cannot tell of where the vehicle went.
fn note_lacks(request: &Request, survey: &Survey) {
    if let Some(note) = survey.lack_of_events().or(survey.lack_of_fixes()) {
        request.reader.findings.note(note);
    }
}

/// The trips, and the number of dropped fixes.
pub async fn trips(
    request: &Request,
    question: &VehicleQuestion,
) -> Result<(Vec<PlacedTrip>, usize)> {
    let (slice, fleet) = select(request, question).await?;
    let mut trips = Trips::new(fleet.stop, slice.range);
    let read = VehicleRead::new(&request.reader, &slice, &fleet);
    let survey = read.follow(|event| _ = trips.add(event)).await?;
    note_lacks(request, &survey);
    let dropped_fixes = trips.dropped_fixes;
    let trips = trips.finish();
    if !trips.is_empty() && !survey.has_rpm {
        request.reader.findings.note(Note::NoRpm);
    }
    let placed = trips.into_iter().map(|trip| trip.placed_in(&fleet.zones));
    Ok((placed.collect(), dropped_fixes))
}

pub async fn track(
    request: &Request,
    question: &VehicleQuestion,
    tolerance_m: f64,
) -> Result<Vec<(Trip, Path)>> {
    let (slice, fleet) = select(request, question).await?;
    let mut track = Track::new(Trips::new(fleet.stop, slice.range), tolerance_m);
    let read = VehicleRead::new(&request.reader, &slice, &fleet);
    // How many fixes the lines keep shows only as they are drawn.
    let mut room = Ok(());
    let add = |event: &Event| {
        if room.is_ok() && track.add(event) {
            room = request.memory().grow_to(track.kept_fixes() * POINT_BYTES);
        }
    };
    note_lacks(request, &read.follow(add).await?);
    room?;
    Ok(track.finish())
}

pub async fn days(request: &Request, question: &VehicleQuestion) -> Result<Vec<Day>> {
    let (slice, fleet) = select(request, question).await?;
    let (days, survey) = VehicleRead::new(&request.reader, &slice, &fleet)
        .days()
        .await?;
    note_lacks(request, &survey);
    Ok(days
        .into_iter()
        .map(|(day, totals)| Day {
            day: fleet.date_of(day.from),
            totals,
        })
        .collect())
}

pub async fn visits(request: &Request, question: &VehicleQuestion) -> Result<Vec<Visit>> {
    let (slice, fleet) = select(request, question).await?;
    if fleet.zones.names.is_empty() {
        request.reader.findings.note(Note::NoZones);
    }
    let mut visits = Visits::new(&fleet);
    let read = VehicleRead::new(&request.reader, &slice, &fleet).with_whole_visits();
    let survey = read.follow(|event| visits.add(event)).await?;
    let visits = visits.finish(slice.range);
    if visits.is_empty() {
        note_lacks(request, &survey);
    }
    Ok(visits)
}

pub async fn anomalies(request: &Request, question: &VehicleQuestion) -> Result<Vec<Anomaly>> {
    let (slice, fleet) = select(request, question).await?;
    if fleet.rules.is_empty() {
        request.reader.findings.note(Note::NoRules);
    }
    let mut anomalies = Episodes::default();
    let add = |event: &Event| {
        if slice.range.contains(event.time) {
            anomalies.check_rules(event, &fleet, slice.name());
        }
    };
    let survey = VehicleRead::new(&request.reader, &slice, &fleet)
        .follow(add)
        .await?;
    if let Some(note) = survey.lack_of_events() {
        request.reader.findings.note(note);
    }
    let anomalies = anomalies.finish().into_iter().map(|anomaly| Anomaly {
        rule: fleet.rules[anomaly.subject].name.clone(),
        start: Time(anomaly.start),
        end: Time(anomaly.end),
        peak: as_printed(anomaly.peak),
    });
    Ok(anomalies.collect())
}
