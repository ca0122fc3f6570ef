//! Where the vehicles are.

use std::sync::Arc;

use super::fixes::LatestFix;
use super::names::{VehicleNames, note_silent_vehicles};
use crate::answer::error::Result;
use crate::engine::budget::admission::within_deadline;
use crate::engine::budget::estimates::LISTING_BYTES;
use crate::engine::read::newest::newest_rows;
use crate::engine::request::Request;
use crate::engine::select::choice::{Matcher, What};
use crate::engine::select::latest_value::is_stale;
use crate::engine::select::listings::Listings;
use crate::engine::select::selection::Selection;
use crate::fleet::judge::event::Roles;
use crate::fleet::notes::NO_VEHICLE_MATCHES;
use crate::fleet::state::{FleetState, Positions};
use crate::table::batch::Batch;
use crate::table::column::Field;
use crate::table::rows::{Layout, SeriesRows};
use crate::time::TimeRange;

#[derive(Clone, Debug)]
pub struct PositionsQuestion {
    pub matchers: Vec<Matcher>,
    /// `None` is now.
    pub at: Option<i64>,
    /// The age of the oldest fix that counts.
    pub within: i64,
    pub fresh_since: Option<i64>,
}

/// The newest valid fix of each selected device that has one, sorted by device, and their columns.
pub async fn positions(
    request: &Request,
    state: &FleetState,
    question: &PositionsQuestion,
) -> Result<(Layout, Vec<LatestFix>)> {
    let selection = request.select(&What::Events, &question.matchers)?;
    let identity = Listings::identity(&selection)?.filter(|_| question.at.is_none());

    request.memory().reserve(LISTING_BYTES).await?;
    let at = question.at.unwrap_or(request.now());
    let range = TimeRange::new(at - question.within, at + 1);
    let deadline = request.engine.settings.capacity.deadline;
    let read = newest_fixes(request.clone(), selection, range);
    // Callers may take turns at keeping a shared read alive, so it needs a deadline of its own.
    let read = async move { within_deadline(deadline, read).await? };
    let found = match identity {
        Some(devices) => {
            let key = (devices, question.within);
            state
                .positions
                .get(key, request.reader.is_fresh(), read)
                .await?
        }
        None => Arc::new(read.await?),
    };
    let events = &found.events;
    request.reader.findings.take_over(&found.hint);
    let has_fix = |id: &str| events.iter().any(|event| event.key.texts[0] == id);
    note_silent_vehicles(request, &question.matchers, has_fix);
    let names = VehicleNames::with_loaded(request, found.names.clone());
    let fixes = events.iter().map(|event| LatestFix {
        name: names.of(&event.key.texts[0]).name,
        event: event.clone(),
        is_stale: is_stale(event.batch.times().first().copied(), question.fresh_since),
    });
    let table = request.reader.tables().events()?;
    let fields: Vec<Field> = table.all_fields().collect();
    Ok((Layout::of(table, 0, &fields), fixes.collect()))
}

async fn newest_fixes(
    request: Request,
    selection: Selection,
    range: TimeRange,
) -> Result<Positions> {
    let reader = &request.reader;
    let roles = Roles::of(reader.tables().events()?)?;
    let devices = request
        .engine
        .listings
        .slice(&selection, reader, range)
        .await?;
    if devices.series().is_empty() && selection.chooses_labels() {
        reader.findings.note(NO_VEHICLE_MATCHES);
    }
    let is_fix = |batch: &Batch, row: usize| roles.event(batch, row).position.is_some();
    let fixes = newest_rows(reader, &devices, is_fix).await?;
    let events = devices
        .series()
        .iter()
        .zip(fixes)
        .filter_map(|(device, fix)| {
            Some(SeriesRows {
                key: device.key.clone(),
                shard: 0,
                batch: fix?,
            })
        });
    Ok(Positions {
        events: events.collect(),
        names: VehicleNames::read(&request).await?.into_loaded(),
        hint: reader.findings.hint(),
    })
}
