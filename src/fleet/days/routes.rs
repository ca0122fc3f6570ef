//! The summaries of one vehicle or of many, and their ranking.

use std::sync::Arc;

use axum::extract::State;
use axum::response::Response;
use serde::Serialize;
use utoipa::ToSchema;

use super::groups::{self, GroupDay};
use super::ranking::{Measure, Ranked, ranking};
use super::summary::{self, SummaryQuestion};
use super::totals::Day;
use crate::answer::error::{Error, Result};
use crate::encode::lists::with_unit;
use crate::engine::plan::Sources;
use crate::fleet::notes;
use crate::fleet::parameters::{InDays, OfFleet, WithStop};
use crate::fleet::settings::SPEED_UNIT;
use crate::fleet::state::FleetState;
use crate::fleet::vehicles::chosen::{FleetQuestion, Whose};
use crate::fleet::vehicles::id::{OfVehicle, without_ids};
use crate::http::answer::{Notes, Range};
use crate::http::call::Call;
use crate::http::export::list_or_file;
use crate::http::options::{Explain, FromSource, InFormat, WithTimes};
use crate::http::parameters::{Commas, parameters};
use crate::http::range::Alignment;
use crate::http::values::{Step, words};
use crate::series::aggregates::question::Combine;
use crate::time::grid::Grid;
use crate::time::period::Period;

parameters! {
    pub struct ForSummary {
        /// `1d`, `1w`, `1mo`, `1y`, a multiple, or `all`.
        step: Step = "1d",
alignment: Alignment,
        tier: FromSource,
        /// Combine the vehicles into one row for each period, or one for each value of `by`.
        combine: Option<Combine>,
        /// With `combine`: a label of the catalog. Several are comma-separated.
        by: Commas<String>,
    }
}

parameters! {
    pub struct ForRanking {
        /// Metres, a share, percent of a tank, seconds, or a count.
        by: Measure = "distance",
    }
}

words!(Measure);

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
#[schema(as = SummaryRow)]
enum Row {
    OfVehicle(OfVehicle<Day>),
    OfGroup(GroupDay),
}

#[derive(Serialize, ToSchema)]
struct FleetSummary {
    #[serde(flatten)]
    range: Range,
    /// The zone whose days these are.
    tz: &'static str,
    /// The `day` of each period that the range or the present cuts.
    partial_days: Vec<String>,
    /// `day` is the first of each period.
    rows: Vec<Row>,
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
    params(OfFleet, InDays, ForSummary, Explain, InFormat, WithTimes),
    responses((status = 200, description = "By vehicle, and oldest first", body = FleetSummary))
)]
pub async fn fleet_summary(
    call: Call,
    state: State<Arc<FleetState>>,
    of: OfFleet,
    days: InDays,
    asked: ForSummary,
) -> Result<Response> {
    let request = call.request()?;
    let fleet = state.settings();
    let (now, tz) = (request.now(), fleet.tz);
    let whole_days = fleet.days(days.at(now)?);
    let range = asked
        .alignment
        .applied_to(
            Grid {
                step: asked.step.period.or(whole_days.step),
                ..whole_days
            },
            now,
        )
        .range;
    let periods = Grid {
        range,
        step: asked.step.period,
        tz,
    };
    let partial_days = periods.cut_starts(now).into_iter();
    let partial_days = Vec::from_iter(partial_days.map(|start| fleet.date_of(start)));
    if let Some(step @ Period::Fixed(_)) = asked.step.period {
        let why = "a summary is of whole days; use 1d, 1w, 1mo or all";
        return Err(Error::bad_parameter("step", &step.to_string(), why));
    }
    let question = SummaryQuestion {
        about: FleetQuestion::new(Whose::Many(of.matchers()), range, fleet),
        step: asked.step.period,
        source: asked.tier.source,
    };
    if let (None, [by, ..]) = (asked.combine, &asked.by.0[..]) {
        return Err(Error::bad_parameter(
            "by",
            by,
            "it goes with combine=, such as combine=sum",
        ));
    }
    let json = |rows, notes| FleetSummary {
        range: range.into(),
        tz: tz.name(),
        partial_days,
        rows,
        notes,
    };
    if call.is_explained {
        let plan = summary::explain(&request, &question).await?;
        return call.json(&json(Vec::new(), Notes::explaining(&request, plan)));
    }
    if days.until.tz.is_some_and(|given| given != tz) {
        request.reader.findings.note(notes::days_of_fleet_zone(tz));
    }
    let rows = summary::summary(&request, &question).await?;
    let (name, unit) = (("fleet-summary", range), question.about.fleet.speed_unit());
    match asked.combine {
        Some(how) => {
            let groups = with_unit(
                groups::combine(&rows, how, &asked.by.0, &request.catalog)?,
                SPEED_UNIT,
                unit,
            );
            list_or_file(&call, &request, name, groups, |rows: Vec<_>, notes| {
                json(rows.into_iter().map(Row::OfGroup).collect(), notes)
            })
            .await
        }
        None => {
            list_or_file(
                &call,
                &request,
                name,
                with_unit(rows, SPEED_UNIT, unit),
                |rows: Vec<_>, notes| json(rows.into_iter().map(Row::OfVehicle).collect(), notes),
            )
            .await
        }
    }
}

#[derive(Serialize, ToSchema)]
struct Ranking {
    /// The first and last day that it covers.
    days: [String; 2],
    /// Days between those that are not summarised, and had too many events to be counted.
    missing_days: Vec<String>,
    /// Highest first.
    devices: Vec<Ranked>,
    #[serde(flatten)]
    notes: Notes,
}

/// Vehicles in order of a measure
///
/// Over the whole days that the range touches. Summarised days serve where there are any, and events
/// elsewhere.
/// Without `tz`, a bare date is one of `fleet.tz`.
#[utoipa::path(
    get,
    path = "/v1/fleet/ranking",
    tag = "fleet",
    params(OfFleet, InDays, ForRanking, InFormat, WithTimes),
    responses((status = 200, description = "The ranking", body = Ranking))
)]
pub async fn fleet_ranking(
    call: Call,
    state: State<Arc<FleetState>>,
    of: OfFleet,
    days: InDays,
    asked: ForRanking,
) -> Result<Response> {
    let request = call.request()?;
    let fleet = state.settings();
    let range = days.at(request.now())?;
    let question = FleetQuestion::new(Whose::Many(of.matchers()), range, fleet);
    let answer = ranking(&request, &question, asked.by).await?;
    let json = |devices, notes| Ranking {
        days: answer.days,
        missing_days: answer.missing_days,
        devices,
        notes,
    };
    list_or_file(
        &call,
        &request,
        ("fleet-ranking", range),
        with_unit(answer.devices, "unit", asked.by.unit()),
        json,
    )
    .await
}

#[derive(Serialize, ToSchema)]
struct Summary {
    #[serde(flatten)]
    range: Range,
    /// The zone whose days these are.
    tz: &'static str,
    days: Vec<Day>,
    #[serde(flatten)]
    notes: Notes,
}

/// Distance, idling and fuel, day by day
///
/// Days are those of `fleet.tz`, and so is a bare date without `tz`. A day at an edge covers only
/// its part of the range.
#[utoipa::path(
    get,
    path = "/v1/devices/{id}/summary",
    tag = "devices",
    params(InDays, WithStop, FromSource, InFormat, WithTimes),
    responses((status = 200, description = "Oldest first", body = Summary))
)]
pub async fn summary(
    call: Call,
    state: State<Arc<FleetState>>,
    days: InDays,
    stop: WithStop,
) -> Result<Response> {
    let request = call.request()?;
    let fleet = stop.applied_to(&state);
    let (range, tz) = (days.at(request.now())?, fleet.tz.name());
    let question = SummaryQuestion {
        about: FleetQuestion::new(Whose::One(call.name.clone()), range, fleet),
        step: Some(Period::DAY),
        source: Sources::Raw,
    };
    let rows = summary::summary(&request, &question).await?;
    let json = |days, notes| Summary {
        range: range.into(),
        tz,
        days,
        notes,
    };
    list_or_file(
        &call,
        &request,
        ("summary", range),
        with_unit(
            without_ids(rows),
            SPEED_UNIT,
            question.about.fleet.speed_unit(),
        ),
        json,
    )
    .await
}
