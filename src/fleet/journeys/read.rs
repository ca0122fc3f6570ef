//! One vehicle's events over a range, judged with some context from each side.

use std::sync::Arc;

use futures::TryStreamExt;

use super::visits::VisitContext;
use crate::answer::error::Result;
use crate::engine::notes;
use crate::engine::read::expiry::{Tally, expired_range_of_rows};
use crate::engine::read::prefetch::Pace;
use crate::engine::read::reader::Reader;
use crate::engine::read::slice::Slice;
use crate::engine::read::{raw, sealed_rows};
use crate::fleet::days::device_days::{self, DeviceDay};
use crate::fleet::days::summarised::each_device_day;
use crate::fleet::days::tally::Days;
use crate::fleet::days::totals::DayTotals;
use crate::fleet::judge::context::Context;
use crate::fleet::judge::event::{Event, Roles};
use crate::fleet::judge::journey::Journey;
use crate::fleet::judge::survey::Survey;
use crate::fleet::settings::Fleet;
use crate::table::batch::Batch;
use crate::time::{ALL_TIME, DAY, HOUR, Order, TimeRange};

const CONTEXT_PAGE_ROWS: usize = 128;

pub struct VehicleRead<'a> {
    reader: &'a Arc<Reader>,
    /// It has one device.
    slice: &'a Slice,
    fleet: &'a Fleet,
    follows_visits: bool,
    notes_expiry: bool,
}

impl<'a> VehicleRead<'a> {
    pub fn new(reader: &'a Arc<Reader>, device: &'a Slice, fleet: &'a Fleet) -> Self {
        Self {
            reader,
            slice: device,
            fleet,
            follows_visits: false,
            notes_expiry: true,
        }
    }

    /// Also reads on to the ends of the visits that are going on at the ends of the range.
    pub fn with_whole_visits(self) -> Self {
        Self {
            follows_visits: true,
            ..self
        }
    }

    /// For a job, which has no use for a hint.
    pub fn without_notes(self) -> Self {
        Self {
            notes_expiry: false,
            ..self
        }
    }

    /// Gives `add` the judged events of the range, and some on each side of it.
    pub async fn follow(&self, add: impl FnMut(&Event)) -> Result<Survey> {
        self.follow_seeing(add, |_| {}).await
    }

    async fn follow_seeing(
        &self,
        mut add: impl FnMut(&Event),
        mut see: impl FnMut(&Batch),
    ) -> Result<Survey> {
        let Self {
            reader,
            slice,
            fleet,
            ..
        } = *self;
        let roles = Roles::of(slice.table())?;
        reader
            .bounds
            .check_partitions(slice.table(), 1, slice.range)?;
        let mut survey = Survey::new(slice.range);
        if slice.range.is_empty() {
            return Ok(survey);
        }
        let mut batches = sealed_rows::batches(reader, slice, &roles.columns());
        let (before, after, mut next) = futures::try_join!(
            self.context(roles, Order::Desc),
            self.context(roles, Order::Asc),
            batches.try_next()
        )?;
        let mut out = |event: &Event| {
            survey.add(event);
            add(event);
        };
        let mut journey = Journey::new(fleet);
        journey.add(before.into_iter().rev(), &mut out);
        let mut tally = Tally::default();
        while let Some(batch) = next {
            tally.count(&batch);
            see(&batch);
            journey.add(
                (0..batch.len()).map(|row| roles.event(&batch, row)),
                &mut out,
            );
            next = batches.try_next().await?;
        }
        journey.add(after.into_iter(), &mut out);
        journey.finish(&mut out);
        if self.notes_expiry
            && let Some(range) = expired_events(reader, slice, fleet, tally).await
        {
            reader.findings.note(notes::rows_expired(range));
            survey.has_lost_events = true;
        }
        Ok(survey)
    }

    /// For each of the fleet's days in the range, its part of the range and the device's totals.
    pub async fn days(&self) -> Result<(Vec<(TimeRange, DayTotals)>, Survey)> {
        self.days_seeing(|_| {}).await
    }

    /// The same, and `see` is shown the rows of the range.
    pub async fn days_seeing(
        &self,
        see: impl FnMut(&Batch),
    ) -> Result<(Vec<(TimeRange, DayTotals)>, Survey)> {
        let Self {
            reader,
            slice,
            fleet,
            ..
        } = *self;
        reader
            .bounds
            .check_partitions(slice.table(), 1, slice.range)?;
        let grid = fleet.days(slice.range);
        reader.bounds.check_grid(grid, 1)?;
        let mut days = Days::new(fleet, slice.name(), grid);
        let survey = self.follow_seeing(|event| days.add(event), see).await?;
        Ok((days.finish(), survey))
    }

    /// The events that can change how those of the range are judged, nearest first. They come after
    /// the range if `side` is `Asc`.
    async fn context(&self, roles: Roles, side: Order) -> Result<Vec<Event>> {
        let TimeRange { from, to } = self.slice.range;
        let reach = Context::reach(self.fleet);
        let (edge, range) = match side {
            Order::Asc => (to, TimeRange::new(to, to + reach)),
            Order::Desc => (from, TimeRange::new(from - reach, from)),
        };
        let pace = Pace::Nearest(CONTEXT_PAGE_ROWS);
        let mut batches = raw::batches(self.reader, self.slice.during(range), side, pace);
        let mut context = Context::new(edge, side, self.fleet, roles.fuel.is_some());
        let mut visits = VisitContext::default();
        let mut events = Vec::new();
        while let Some(batch) = batches.try_next().await? {
            for event in side
                .indices(batch.len())
                .map(|row| roles.event(&batch, row))
            {
                let visits_have_ended = !self.follows_visits || visits.add(&event, self.fleet);
                let is_enough = context.add(&event) && visits_have_ended;
                events.push(event);
                if is_enough {
                    return Ok(events);
                }
            }
        }
        Ok(events)
    }
}

/// Where a vehicle's events have expired. Without hourly rollups, its summarised days show that.
pub async fn expired_events(
    reader: &Arc<Reader>,
    slice: &Slice,
    fleet: &Fleet,
    tally: Tally,
) -> Option<TimeRange> {
    /// The oldest events expire first, so these days before the first that is left tell.
    const TELLING_DAYS: i64 = 7;
    if slice.table().is_rolled_up {
        return expired_range_of_rows(reader, slice, tally).await;
    }
    let readable = reader.bounds.readable(slice.table(), slice.range);
    let silence_end = tally.first_time.unwrap_or(readable.to);
    let telling = TimeRange::new(silence_end - TELLING_DAYS * DAY, silence_end).intersect(readable);
    let grid = fleet.days(TimeRange::new(telling.from, ALL_TIME.to));
    let mut expired_until = None;
    let visit = |row: DeviceDay<'_>| {
        if row.device == slice.name()
            && row.totals.events > 0
            && grid.end_of(row.day_start) <= silence_end
        {
            expired_until = Some(grid.end_of(row.day_start));
        }
    };
    let table = reader
        .tables()
        .derived(&device_days::FORMAT)
        .filter(|_| telling.len() >= DAY - HOUR)?;
    let days = Slice::unscoped(
        table,
        &device_days::days_key(slice.table(), fleet.tz),
        telling,
    );
    each_device_day(&reader.aside(), days, visit).await.ok()?;
    Some(TimeRange::new(readable.from, expired_until?))
}
