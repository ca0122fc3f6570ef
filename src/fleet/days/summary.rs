//! Each vehicle's totals for each period: from summarised days, and from events for the rest.

use std::collections::{BTreeSet, HashMap};

use futures::{StreamExt, TryStreamExt, stream};

use super::device_days::DeviceDay;
use super::periods::Periods;
use super::summarised::each_summarised_day;
use super::totals::Day;
use crate::answer::error::{Error, Result};
use crate::answer::notes::{Caveat, Note};
use crate::engine::explain::{Explanation, PlannedSegment, SegmentSource};
use crate::engine::plan::Sources;
use crate::engine::read::derived;
use crate::engine::read::slice::Slice;
use crate::engine::request::Request;
use crate::engine::select::choice::Matcher;
use crate::fleet::journeys::read::VehicleRead;
use crate::fleet::vehicles::chosen::{VEHICLES_AT_ONCE, Vehicles, note_about, note_unseen_travel};
use crate::fleet::vehicles::id::OfVehicle;
use crate::fleet::vehicles::names::note_silent_vehicles;
use crate::time::grid::Grid;
use crate::time::period::Period;
use crate::time::zone::Tz;
use crate::time::{ALL_TIME, TimeRange, join_ranges};

#[derive(Clone, Debug)]
pub struct SummaryQuestion {
    /// The zone that the caller gave. Days are those of `fleet.tz` all the same.
    pub asked_tz: Option<Tz>,
    pub matchers: Vec<Matcher>,
    pub range: TimeRange,
    /// Whole days. `None` makes the range one period.
    pub step: Option<Period>,
    pub source: Sources,
}

/// The summary as far as the summarised days take it.
struct Draft {
    vehicles: Vehicles,
    /// By the vehicle's id.
    periods: HashMap<String, Periods>,
    /// The parts of the range that summarised days serve, and the rest.
    summarised: Vec<TimeRange>,
    unsummarised: Vec<TimeRange>,
    /// The vehicles that `rollup` has seen. Any other is missing from the summarised days.
    enrolled: BTreeSet<String>,
}

impl Draft {
    async fn read(request: &Request, question: &SummaryQuestion) -> Result<Self> {
        let reader = &request.reader;
        let fleet = &*request.fleet;
        let range = question.range;
        let grid = Grid {
            step: question.step,
            ..fleet.days(range)
        };
        reader.bounds.check_grid(fleet.days(range), 1)?;
        let vehicles =
            Vehicles::select(request, &question.matchers, range, grid.about_windows()).await?;
        let blank = Periods::new(grid);
        let ids = vehicles
            .slice
            .series()
            .iter()
            .map(|series| series.name.clone());
        let mut periods: HashMap<String, Periods> = ids.map(|id| (id, blank.clone())).collect();
        let mut enrolled = BTreeSet::new();
        let mut complete_days = Vec::new();
        if question.source == Sources::Auto {
            enrolled.extend(
                derived::roster(reader)
                    .await?
                    .iter()
                    .map(|key| key.texts.concat()),
            );
            let add = |row: DeviceDay<'_>| {
                if let Some(periods) = periods
                    .get_mut(row.device)
                    .filter(|_| enrolled.contains(row.device))
                {
                    periods.add(row.day_start, &row.totals);
                }
            };
            let whole_days = whole_days(fleet.days(range));
            complete_days =
                each_summarised_day(reader, &vehicles.selection, fleet, whole_days, add).await?;
        }
        let (summarised, unsummarised): (Vec<_>, Vec<_>) = fleet
            .days(range)
            .windows()
            .partition(|day| complete_days.binary_search(&day.from).is_ok());
        Ok(Self {
            vehicles,
            periods,
            summarised: join_ranges(summarised),
            unsummarised: join_ranges(unsummarised),
            enrolled,
        })
    }

    /// Each vehicle with each range that it needs its events for.
    fn raw_slices(&self) -> impl Iterator<Item = Slice> {
        self.vehicles.slice.each_series().flat_map(|device| {
            let ranges = if self.enrolled.contains(device.name()) {
                self.unsummarised.clone()
            } else {
                vec![device.range]
            };
            ranges.into_iter().map(move |range| device.during(range))
        })
    }

    /// Refuses too many.
    fn raw_partitions(&self, request: &Request) -> Result<usize> {
        let bounds = &request.reader.bounds;
        let mut partitions = 0;
        for slice in self.raw_slices() {
            partitions += bounds.partitions(slice.table(), 1, slice.range);
            bounds.limits.check_partitions(partitions)?;
        }
        Ok(partitions)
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
    let fleet = &*request.fleet;
    if question
        .asked_tz
        .is_some_and(|tz| tz.name() != fleet.tz.name())
    {
        let note = Note::DaysOfFleetZone(fleet.tz.name().to_owned());
        request.reader.findings.note(note);
    }
    let mut draft = Draft::read(request, question).await?;
    draft.raw_partitions(request)?;
    let slices: Vec<Slice> = draft.raw_slices().collect();
    let reads = stream::iter(slices).map(|device| async move {
        let days = VehicleRead::new(&request.reader, &device, fleet)
            .days()
            .await?;
        Ok::<_, Error>((device, days))
    });
    let mut reads = reads.buffered(VEHICLES_AT_ONCE);
    while let Some((device, (days, survey))) = reads.try_next().await? {
        note_unseen_travel(request, &survey, &draft.vehicles.names.of(device.name()));
        if let Some(periods) = draft.periods.get_mut(device.name()) {
            days.iter()
                .for_each(|(day, totals)| periods.add(day.from, totals));
        }
    }
    let has_events = |id: &str| draft.periods.get(id).is_none_or(Periods::has_events);
    note_silent_vehicles(request, &question.matchers, has_events);
    let mut rows = Vec::new();
    for series in draft.vehicles.slice.series() {
        let Some(periods) = draft.periods.remove(&series.name) else {
            continue;
        };
        let vehicle = draft.vehicles.names.of(&series.name);
        if periods.has_partial_idling() {
            note_about(request, Caveat::IdlingUnknown, &vehicle);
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
    let bounds = &request.reader.bounds;
    let draft = Draft::read(request, question).await?;
    let partitions = request.reader.stats().partitions + draft.raw_partitions(request)?;
    let raw = |slice: Slice| PlannedSegment::new(bounds, &slice, SegmentSource::Raw, slice.range);
    let mut segments: Vec<PlannedSegment> = draft.raw_slices().map(raw).collect();
    for device in draft
        .vehicles
        .slice
        .each_series()
        .filter(|device| draft.enrolled.contains(device.name()))
    {
        let summarised =
            |&range: &TimeRange| PlannedSegment::new(bounds, &device, SegmentSource::Rollup, range);
        segments.extend(draft.summarised.iter().map(summarised));
    }
    segments.sort_by(|a, b| (&a.name, a.from).cmp(&(&b.name, b.from)));
    Ok(Explanation {
        partitions,
        segments,
        why_raw: None,
    })
}
