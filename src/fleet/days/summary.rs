//! Each vehicle's totals for each period: from summarised days, and from events for the rest.

use std::collections::{HashMap, HashSet};

use futures::{StreamExt, TryStreamExt, stream};

use super::coverage::{Coverage, FromEvents};
use super::periods::Periods;
use super::totals::{Day, DayTotals};
use crate::answer::error::Result;
use crate::engine::budget::bounds::Bounds;
use crate::engine::explain::{Explanation, with_seals};
use crate::engine::plan::Sources;
use crate::engine::read::slice::Slice;
use crate::engine::request::Request;
use crate::fleet::notes::IDLING_UNKNOWN;
use crate::fleet::vehicles::chosen::{FleetQuestion, VEHICLES_AT_ONCE, Vehicles};
use crate::fleet::vehicles::id::OfVehicle;
use crate::time::grid::Grid;
use crate::time::period::Period;
use crate::time::{ALL_TIME, TimeRange};

pub struct SummaryQuestion {
    pub about: FleetQuestion,
    /// Whole days. `None` makes the range one period.
    pub step: Option<Period>,
    pub source: Sources,
}

/// The summary as far as the summarised days take it.
struct Draft<'a> {
    vehicles: Vehicles<'a>,
    /// By the vehicle's id.
    periods: HashMap<String, Periods>,
    coverage: Coverage,
}

impl<'a> Draft<'a> {
    async fn read(request: &'a Request, question: &'a SummaryQuestion) -> Result<Self> {
        let reader = &request.reader;
        let fleet = &*question.about.fleet;
        let range = question.about.range;
        let grid = Grid {
            step: question.step,
            ..fleet.days(range)
        };
        reader.bounds.check_grid(fleet.days(range), 1)?;
        let vehicles = Vehicles::select(request, &question.about, grid.about_windows()).await?;
        let blank = Periods::new(grid);
        let ids = vehicles
            .slice
            .series()
            .iter()
            .map(|series| series.name.clone());
        let mut periods: HashMap<String, Periods> = ids.map(|id| (id, blank.clone())).collect();
        let mut coverage = Coverage::default();
        if question.source == Sources::Auto {
            let add = |device: &str, start: i64, totals: &DayTotals| {
                if let Some(periods) = periods.get_mut(device) {
                    periods.add(start, totals);
                }
            };
            let whole_days = whole_days(fleet.days(range));
            coverage = Coverage::read(reader, &vehicles, fleet, whole_days, add).await?;
        }
        Ok(Self {
            vehicles,
            periods,
            coverage,
        })
    }

    fn raw_slices(&self) -> Vec<Slice> {
        self.coverage.unsummarised(&self.vehicles.slice)
    }

    /// Refuses too many partitions.
    fn check_partitions(&self, bounds: &Bounds) -> Result<()> {
        let of_slice = |slice: &Slice| bounds.partitions(slice.table(), 1, slice.range);
        bounds
            .limits
            .check_partitions(self.raw_slices().iter().map(of_slice).sum())
    }
}

/// The part of the grid's range that is whole days.
fn whole_days(days: Grid) -> TimeRange {
    let TimeRange { from, to } = days.range;
    let unbounded = Grid {
        range: ALL_TIME,
        ..days
    };
    let first = if days.start_of(from) == from {
        from
    } else {
        unbounded.end_of(from)
    };
    days.range
        .intersect(TimeRange::new(first, days.start_of(to)))
}

/// Sorted by vehicle, and then oldest first.
pub async fn summary(request: &Request, question: &SummaryQuestion) -> Result<Vec<OfVehicle<Day>>> {
    let fleet = &*question.about.fleet;

    let mut draft = Draft::read(request, question).await?;
    draft.check_partitions(&request.reader.bounds)?;
    let slices = draft.raw_slices();
    let mut reads = draft.coverage.read_events(&request.reader, fleet, slices);
    // Another note says that these have expired, or the range is empty.
    let mut accounted_for = HashSet::new();
    while let Some(FromEvents {
        device,
        days,
        survey,
    }) = reads.try_next().await?
    {
        draft.vehicles.note_unseen_travel(&survey, device.name());
        if !survey.is_silent() {
            accounted_for.insert(device.name().to_owned());
        }
        if let Some(periods) = draft.periods.get_mut(device.name()) {
            days.iter()
                .for_each(|(start, totals)| periods.add(*start, totals));
        }
    }
    let has_events = |id: &str| draft.periods.get(id).is_none_or(Periods::has_events);
    draft
        .vehicles
        .note_silent(|id| has_events(id) || accounted_for.contains(id));
    let mut rows = Vec::new();
    for series in draft.vehicles.slice.series() {
        let Some(periods) = draft.periods.remove(&series.name) else {
            continue;
        };
        let vehicle = draft.vehicles.names.of(&series.name);
        if periods.has_partial_idling() {
            draft.vehicles.note(IDLING_UNKNOWN, &series.name);
        }
        rows.extend(periods.finish().map(|(start, totals)| OfVehicle {
            vehicle: vehicle.clone(),
            row: Day {
                day: fleet.date_of(start),
                totals,
            },
        }));
    }
    Ok(rows)
}

pub async fn explain(request: &Request, question: &SummaryQuestion) -> Result<Explanation> {
    let draft = Draft::read(request, question).await?;
    let (reader, draft) = (&request.reader, &draft);
    draft.check_partitions(&reader.bounds)?;
    let mut explanation = Explanation {
        partitions: reader.stats().partitions,
        ..Explanation::default()
    };
    let of_devices = stream::iter(draft.vehicles.slice.each_series()).map(|device| async move {
        let parts = with_seals(reader, &device, draft.coverage.parts_of(&device)).await;
        (device, parts)
    });
    let mut of_devices = of_devices.buffered(VEHICLES_AT_ONCE);
    while let Some((device, parts)) = of_devices.next().await {
        explanation.add_series(&reader.bounds, &device, parts);
    }
    Ok(explanation)
}
