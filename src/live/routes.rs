//! The streams, as Server-Sent Events.

use std::collections::BTreeSet;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use futures::StreamExt;
use serde::Serialize;
use strum::{EnumString, VariantNames};
use utoipa::ToSchema;

use super::data::Data;
use super::data::StreamData;
use super::event_id::EventId;
use super::followed::LiveQuestion;
use super::shared::Live;
use super::sse::{self, Pieces};
use super::subscriber::{Ids, LiveEvent, subscribe};
use crate::answer::error::{Code, Error, Result};
use crate::catalog::series::DEVICE;
use crate::engine::select::choice::{Matcher, What};
use crate::http::call::Call;
use crate::http::choice::{OfKeys, OfPoints, Sites};
use crate::http::parameters::parameters;
use crate::http::problem::Problem;
use crate::http::range::Staleness;
use crate::http::values::{Millis, words};
use crate::latest::snapshot_route::Snapshot;

#[derive(Clone, Copy, PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum WhichRows {
    Newest,
    All,
}

parameters! {
    pub struct ForStream {
        sites: Sites,
        points: OfPoints,
        /// A device's id or name, or `*` for all.
        device: Vec<String>,
        /// A table's name.
#[example = "readings_by_point_day"]

        table: Vec<String>,
        keys: OfKeys,
        /// With `all`, an update has every new reading, oldest first, and not only each series' newest.
        rows: WhichRows = "newest",
        staleness: Staleness,
        /// An event's id to go on from, for a client that cannot send `Last-Event-ID`. That header wins.
        last_event_id: Option<String>,
    }
}

/// An event of `/v1/stream`, by its name.
#[derive(Serialize, ToSchema)]
#[serde(tag = "event", content = "data", rename_all = "snake_case")]
#[expect(dead_code, reason = "events are encoded by hand")]
enum StreamEvent<'a> {
    Snapshot(StreamData<'a>),
    Update(StreamData<'a>),
    Unavailable(Problem),
    Expired(Problem),
}

/// An event of a site's stream, by its name.
#[derive(Serialize, ToSchema)]
#[serde(tag = "event", content = "data", rename_all = "snake_case")]
#[expect(dead_code, reason = "events are encoded by hand")]
enum SiteEvent<'a> {
    Snapshot(Snapshot<'a>),
    Update(Snapshot<'a>),
    Unavailable(Problem),
}

words!(WhichRows);

fn encode(event: LiveEvent, write: impl FnOnce(Data) -> Result<Pieces>) -> Result<Pieces> {
    match event {
        LiveEvent::News {
            is_snapshot,
            id,
            data,
        } => Ok(sse::event(
            if is_snapshot { "snapshot" } else { "update" },
            id,
            write(data)?,
        )),
        LiveEvent::Unavailable(error) => sse::problem("unavailable", error),
    }
}

/// The snapshot, live
///
/// A `snapshot` event, then `update` events with the points that changed or turned stale. An outage
/// sends `unavailable` with a problem as its data, and a new `snapshot` when it is over. The stream
/// never ends by itself, so try it with `curl -N` or `EventSource`.
#[utoipa::path(
    get,
    path = "/v1/sites/{site}/latest/stream",
    tag = "sites",
    params(OfPoints, Staleness),
    responses((status = 200, description = "Events", content_type = "text/event-stream", body = SiteEvent))
)]
pub async fn site_latest_stream(
    headers: HeaderMap,
    call: Call,
    State(live): State<Live>,
    of: OfPoints,
    staleness: Staleness,
) -> Result<Response> {
    let question = LiveQuestion {
        subjects: vec![(What::Latest, of.matchers(&call)?)],
        wants_every_row: false,
        stale_after: staleness.stale_after.map(|Millis(age)| age),
    };
    let site = call.name.clone();
    let events = subscribe(
        &call.app.engine,
        live,
        call.scope.clone(),
        &call.tenant,
        question,
        Ids::None,
    )?;
    let events = events.map(move |event| encode(event, |data| data.of_site(&site)));
    sse::respond(call, &headers, events.boxed(), false)
}

/// Points, vehicles and tables, live
///
/// The events are those of a site's stream, each with an id. Given `Last-Event-ID`, any replica goes on from
/// there. `expired` is the last event when the key or token ends. Try it with `curl -N` or `EventSource`.
#[utoipa::path(
    get,
    path = "/v1/stream",
    tag = "sites",
    params(ForStream),
    responses((status = 200, description = "Events", content_type = "text/event-stream", body = StreamEvent))
)]
pub async fn stream(
    headers: HeaderMap,
    call: Call,
    State(live): State<Live>,
    asked: ForStream,
) -> Result<Response> {
    let in_header = headers.get("last-event-id").and_then(|id| id.to_str().ok());
    let after = in_header
        .or(asked.last_event_id.as_deref())
        .and_then(EventId::decode);
    let question = question(&call, asked)?;
    let names_tables = question
        .subjects
        .iter()
        .filter(|(what, _)| matches!(what, What::Table(_)))
        .count()
        > 1;
    let events = subscribe(
        &call.app.engine,
        live,
        call.scope.clone(),
        &call.tenant,
        question,
        Ids::After(after),
    )?;
    let events =
        events.map(move |event| encode(event, |data| Ok(data.of_everything(names_tables))));
    sse::respond(call, &headers, events.boxed(), true)
}

fn question(call: &Call, asked: ForStream) -> Result<LiveQuestion> {
    let refuse = |detail: &str| Err(Error::new(Code::BadParameter, detail));
    let wants_every_row = asked.rows == WhichRows::All;
    let stale_after = asked.staleness.stale_after.map(|Millis(age)| age);
    if wants_every_row && stale_after.is_some() {
        return refuse("rows=all sends each reading once, so it does not go with stale_after=.");
    }
    let labels = asked.points.labelled.labels.0.clone();
    let has_sites = !asked.sites.site.is_empty();
    let chooses_points = !asked.points.point.is_empty() || !asked.points.r#match.is_empty();
    if !has_sites && (chooses_points || (!labels.is_empty() && asked.device.is_empty())) {
        return refuse("point=, match= and label.KEY= go with site=.");
    }
    let mut subjects = Vec::new();
    if has_sites {
        let what = if wants_every_row {
            What::ReadingsOfSites
        } else {
            What::Latest
        };
        subjects.push((what, asked.points.at(asked.sites.matcher()?)?));
    }
    if !asked.device.is_empty() {
        let is_all = asked.device.iter().any(|device| device == "*");
        let named = Matcher::any_of(
            DEVICE,
            asked.device.iter().map(String::as_str).filter(|_| !is_all),
        );
        // Labels choose points where there are any.
        subjects.push((
            What::Events,
            [vec![named], if has_sites { Vec::new() } else { labels }].concat(),
        ));
    }
    subjects.extend(tables(call, asked.table, &asked.keys.keys.0)?);
    if subjects.is_empty() {
        return refuse("Say what to follow, with site=, device= or table=.");
    }
    Ok(LiveQuestion {
        subjects,
        wants_every_row,
        stale_after,
    })
}

/// A key applies to each of the tables that have it.
fn tables(call: &Call, names: Vec<String>, keys: &[Matcher]) -> Result<Vec<(What, Vec<Matcher>)>> {
    let described = &call.app.engine.settings.described;
    let has = |name: &String, key: &Matcher| {
        described
            .table(name)
            .is_ok_and(|table| table.keys.iter().any(|column| column.name == key.label))
    };
    if names.is_empty() && !keys.is_empty() {
        return Err(Error::new(
            Code::BadParameter,
            "key.COLUMN= goes with table=.",
        ));
    }
    let names = BTreeSet::from_iter(names);
    // A key that no table has is kept, so that the engine refuses it.
    let applies =
        |name: &String, key: &Matcher| has(name, key) || !names.iter().any(|other| has(other, key));
    let subject = |name: &String| {
        (
            What::Table(name.clone()),
            keys.iter()
                .filter(|key| applies(name, key))
                .cloned()
                .collect(),
        )
    };
    Ok(names.iter().map(subject).collect())
}
