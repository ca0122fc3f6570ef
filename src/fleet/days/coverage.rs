//! Which of each vehicle's days come from summaries, and the reading of the rest from its events.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use futures::{Stream, StreamExt, stream};

use super::late::each_day_with_late_ones;
use super::totals::DayTotals;
use crate::answer::error::Result;
use crate::engine::read::derived;
use crate::engine::read::reader::Reader;
use crate::engine::read::slice::Slice;
use crate::fleet::journeys::read::VehicleRead;
use crate::fleet::judge::survey::Survey;
use crate::fleet::settings::Fleet;
use crate::fleet::vehicles::chosen::{VEHICLES_AT_ONCE, Vehicles};
use crate::tiers::tiling::{Tier, share_out};
use crate::time::{ALL_TIME, TimeRange, join_ranges};

/// The default has no summaries, so that every day comes from events.
#[derive(Default)]
pub struct Coverage {
    /// The starts of the days that the fleet has a summary of, ascending.
    pub summarised_days: Vec<i64>,
    /// The same days, joined.
    pub summarised: Vec<TimeRange>,
    /// The vehicles that `rollup` has seen. Any other may be missing from the summarised days.
    pub enrolled: BTreeSet<String>,
    /// A vehicle's days are written before it is enrolled, so a new one may have some. They count only once.
    visited_of_the_new: HashSet<(String, i64)>,
}

/// What the events of one vehicle in one range come to.
pub struct FromEvents {
    pub device: Slice,
    /// Each with its start.
    pub days: Vec<(i64, DayTotals)>,
    pub survey: Survey,
}

impl Coverage {
    /// Visits each summarised day of a range of whole days, with its vehicle's id and its start.
    pub async fn read(
        reader: &Arc<Reader>,
        vehicles: &Vehicles<'_>,
        fleet: &Fleet,
        range: TimeRange,
        mut visit: impl FnMut(&str, i64, &DayTotals),
    ) -> Result<Self> {
        let roster = derived::roster(reader).await?;
        let enrolled = BTreeSet::from_iter(roster.iter().map(|key| key.texts.concat()));
        let mut visited_of_the_new = HashSet::new();
        let visit = |device: &str, start: i64, totals: &DayTotals| {
            if !enrolled.contains(device) {
                visited_of_the_new.insert((device.to_owned(), start));
            }
            visit(device, start, totals);
        };
        let summarised_days =
            each_day_with_late_ones(reader, vehicles, fleet, range, visit).await?;
        let grid = fleet.days(ALL_TIME);
        let whole = |&start: &i64| TimeRange::new(start, grid.end_of(start));
        Ok(Self {
            summarised: join_ranges(summarised_days.iter().map(whole)),
            summarised_days,
            enrolled,
            visited_of_the_new,
        })
    }

    /// The tier that serves each part of a vehicle's range.
    pub fn parts_of(&self, device: &Slice) -> Vec<(Tier, TimeRange)> {
        let is_enrolled = self.enrolled.contains(device.name());
        share_out(
            device.range,
            if is_enrolled { &self.summarised } else { &[] },
        )
    }

    /// Each vehicle with each range that it needs its events for.
    pub fn unsummarised(&self, devices: &Slice) -> Vec<Slice> {
        let mut slices = Vec::new();
        for device in devices.each_series() {
            let parts = self.parts_of(&device).into_iter();
            let raw = parts.filter(|&(tier, _)| tier == Tier::Raw);
            slices.extend(raw.map(|(_, range)| device.during(range)));
        }
        slices
    }

    /// Reads the slices of `unsummarised`, in their order. It gives no day that has been visited.
    pub fn read_events(
        &self,
        reader: &Arc<Reader>,
        fleet: &Fleet,
        slices: Vec<Slice>,
    ) -> impl Stream<Item = Result<FromEvents>> {
        let read = move |device: Slice| async move {
            let (days, survey) = VehicleRead::new(reader, &device, fleet).days().await?;
            let is_new = |start: i64| {
                let day = (device.name().to_owned(), start);
                !self.visited_of_the_new.contains(&day)
            };
            let days = days.into_iter().map(|(day, totals)| (day.from, totals));
            Ok(FromEvents {
                days: days.filter(|&(start, _)| is_new(start)).collect(),
                device,
                survey,
            })
        };
        stream::iter(slices).map(read).buffered(VEHICLES_AT_ONCE)
    }
}
