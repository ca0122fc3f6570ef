//! The summaries, trips and visits of many vehicles.

use axum::response::Response;
use serde::Serialize;
use utoipa::ToSchema;

use super::ranking::{Ranked, RankingQuestion, ranking};
use super::summary::{self, SummaryQuestion};
use super::totals::Day;
use crate::answer::error::{Error, Result};
use crate::fleet::vehicles::id::OfVehicle;
use crate::http::answer::{Notes, Range};
use crate::http::call::Call;
use crate::http::choice::vehicle_matchers;
use crate::http::export::File;
use crate::http::parameters::{
    AsFile, BY, EXPLAIN, InRange, OfFleet, PERIOD, SOURCE, parameter_set,
};
use crate::time::period::Period;

parameter_set!(ForSummary = PERIOD, SOURCE, EXPLAIN);
parameter_set!(ForRanking = BY);

#[derive(Serialize, ToSchema)]
struct FleetSummary {
    #[serde(flatten)]
    range: Range,
    /// The zone whose days these are.
    tz: &'static str,
    /// `day` is the first of each period.
    rows: Vec<OfVehicle<Day>>,
    #[serde(flatten)]
    notes: Notes,
}

/// Each vehicle's distance, idling and fuel, by day, week or month
///
/// Days are those of `fleet.tz`, and so is a bare date without `tz`. Summarised days serve where
/// there are any, and events elsewhere.
#[utoipa::path(
    get,
    path = "/v1/fleet/summary",
    tag = "fleet",
    params(OfFleet, InRange, ForSummary, AsFile),
    responses((status = 200, description = "By vehicle, and oldest first", body = FleetSummary))
)]
pub async fn fleet_summary(call: Call) -> Result<Response> {
    let request = call.request()?;
    let query = &call.query;
    let tz = request.fleet_tz();
    let question = SummaryQuestion {
        asked_tz: query.given_tz()?,
        matchers: vehicle_matchers(&call),
        range: query.range_of_days(request.now(), tz)?,
        step: query.step(PERIOD)?.unwrap_or(Some(Period::DAY)),
        source: query.word(SOURCE)?,
    };
    if let Some(step @ Period::Fixed(_)) = question.step {
        let why = "a summary is of whole days;
use 1d, 1w, 1mo or all";
        return Err(Error::bad_parameter(PERIOD.name, &step.to_string(), why));
    }
    let answer = |rows: Vec<OfVehicle<Day>>, notes: Notes| FleetSummary {
        range: question.range.into(),
        tz: tz.name(),
        rows,
        notes,
    };
    if query.flag(EXPLAIN)? {
        let plan = summary::explain(&request, &question).await?;
        return call.json(&answer(Vec::new(), Notes::explaining(&request, plan)));
    }
    let rows = summary::summary(&request, &question).await?;
    if let Some(export) = call.export {
        return File::of_list("fleet-summary", question.range, rows)
            .send(&call, &request, export)
            .await;
    }
    call.json(&answer(rows, Notes::of(&request)))
}

#[derive(Serialize, ToSchema)]
struct Ranking {
    /// The first and last day that it covers.
    days: [String; 2],
    /// Days between those that are not summarised, and so not counted.
    missing_days: Vec<String>,
    /// Highest first.
    devices: Vec<Ranked>,
    #[serde(flatten)]
    notes: Notes,
}

/// Vehicles in order of a measure
///
/// From the whole days that `trendgate rollup` has summarised, among those that the range touches.
/// Without `tz`, a bare date is one of `fleet.tz`.
#[utoipa::path(
    get,
    path = "/v1/fleet/ranking",
    tag = "fleet",
    params(OfFleet, InRange, ForRanking, AsFile),
    responses((status = 200, description = "The ranking", body = Ranking))
)]
pub async fn fleet_ranking(call: Call) -> Result<Response> {
    let request = call.request()?;
    let question = RankingQuestion {
        matchers: vehicle_matchers(&call),
        range: call
            .query
            .range_of_days(request.now(), request.fleet_tz())?,
        by: call.query.word(BY)?,
    };
    let answer = ranking(&request, &question).await?;
    if let Some(export) = call.export {
        let file = File::of_list("fleet-ranking", question.range, answer.devices);
        return file.send(&call, &request, export).await;
    }
    call.json(&Ranking {
        days: answer.days,
        missing_days: answer.missing_days,
        devices: answer.devices,
        notes: Notes::of(&request),
    })
}
