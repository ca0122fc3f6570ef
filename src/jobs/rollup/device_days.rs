//! Device-day summaries, and the roster of devices.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};

use super::pass::{Extents, Pass};
use crate::fleet::days::device_days::{self, DeviceDay, days_key};
use crate::fleet::days::fingerprint;
use crate::fleet::days::totals::DayTotals;
use crate::jobs::Target;
use crate::jobs::reader::JobReader;
use crate::store::{Nulls, write_series};
use crate::table::Table;
use crate::table::column::Role;
use crate::table::derived::{NamedCells, rows_of};
use crate::table::key::SeriesKey;
use crate::tiers::roster::{DAY_IS_COMPLETE, ROSTER_TIME, roster_key};
use crate::time::{self, DAY, TimeRange, join_ranges};

const DEVICES_AT_ONCE: usize = 8;
/// Each device's events are read this many days at a time.
const DAYS_AT_ONCE: usize = 16;

/// By day and device.
type Rows = BTreeMap<(i64, String), DayTotals>;

/// The rows of some days, as the table has them.
#[derive(Default)]
struct Stored {
    rows: Rows,
    /// The rows and marks that other rules or settings made, which are redone while their events
    /// live.
    outdated: BTreeSet<(i64, String)>,
    /// Those of them that format 2 made with today's settings.
    of_format_2: BTreeSet<(i64, String)>,
}

impl Stored {
    fn is_done(&self, day: &TimeRange) -> bool {
        let mark = (day.from, DAY_IS_COMPLETE.to_owned());
        self.rows.contains_key(&mark) && !self.outdated.contains(&mark)
    }
}

/// Whether the rules for faulty trackers, which format 2 lacked, leave a day as it was.
fn is_the_same_drive(old: &DayTotals, new: &DayTotals) -> bool {
    old.events == new.events && (old.distance_m - new.distance_m).abs() < 1.0
}

pub(super) fn applies(target: &Target, table: &Arc<Table>) -> bool {
    let tables = &target.backend.tables;
    let has_positions = table
        .role(Role::Latitude)
        .and(table.role(Role::Longitude))
        .is_some();
    has_positions
        && tables.derived(&device_days::FORMAT).is_some()
        && tables
            .events
            .as_ref()
            .is_some_and(|events| Arc::ptr_eq(events, table))
}

struct Summariser<'a> {
    target: &'a Target,
    reader: JobReader,
    events: &'a Arc<Table>,
    table: &'a Arc<Table>,
    series: Arc<SeriesKey>,
    made_with: i64,
}

impl<'a> Summariser<'a> {
    fn new(target: &'a Target) -> Result<Self> {
        let events = target.backend.tables.events()?;
        Ok(Self {
            target,
            reader: target.reader(),
            events,
            table: target.derived(&device_days::FORMAT)?,
            series: days_key(events, target.fleet.tz),
            made_with: fingerprint::of_fleet(events, &target.fleet),
        })
    }

    /// The fleet's whole days that touch `range` and have ended by `until`.
    fn days(&self, range: TimeRange, until: i64) -> Vec<TimeRange> {
        let first = self.target.fleet.days(range).start_of(range.from);
        let days = self
            .target
            .fleet
            .days(TimeRange::new(first, until + 1))
            .windows();
        days.take_while(|day| !range.is_empty() && day.from < range.to && day.to <= until)
            .collect()
    }

    async fn stored(&self, range: TimeRange) -> Result<Stored> {
        let mut stored = Stored::default();
        let [_, of_format_2] = fingerprint::of_same_settings(self.events, &self.target.fleet);
        let keep = |row: DeviceDay<'_>| {
            let key = (row.day_start, row.device.to_owned());
            if row.made_with != Some(self.made_with) {
                stored.outdated.insert(key.clone());
            }
            if row.made_with == Some(of_format_2) {
                stored.of_format_2.insert(key.clone());
            }
            stored.rows.insert(key, row.totals);
        };
        self.reader
            .each_stored_day(self.table, &self.series, range, keep)
            .await?;
        Ok(stored)
    }

    async fn write<'b>(
        &self,
        series: &SeriesKey,
        rows: impl Iterator<Item = (i64, NamedCells<'b>)>,
        nulls: Nulls,
    ) -> Result<()> {
        let rows = rows_of(self.table, rows);
        Ok(write_series(&*self.target.sink, self.table, series, rows, nulls).await?)
    }

    async fn write_names<'b>(
        &self,
        series: &SeriesKey,
        names: impl Iterator<Item = (i64, &'b str)>,
    ) -> Result<()> {
        self.write(
            series,
            names.map(|(day, name)| device_days::name_row(day, name, self.made_with)),
            Nulls::Skip,
        )
        .await
    }

    /// Computes the devices' whole days, and writes those that differ from `stored`. Returns how
    /// many did.
    async fn summarise(
        &self,
        work: Vec<(&Arc<SeriesKey>, TimeRange)>,
        stored: &Stored,
        force: bool,
    ) -> Result<usize> {
        let of_device = |(device, range): (&Arc<SeriesKey>, TimeRange)| {
            let device = device.clone();
            async move {
                let days = self.reader.days(&device, &self.target.fleet, range).await?;
                anyhow::Ok((device.texts.concat(), days))
            }
        };
        let mut devices = stream::iter(work.into_iter().map(of_device).collect::<Vec<_>>())
            .buffer_unordered(DEVICES_AT_ONCE);
        let mut new = Rows::new();
        let mut changed = Rows::new();
        while let Some((device, days)) = devices.try_next().await? {
            for (day, totals) in days {
                let key = (day.from, device.clone());
                let is_outdated = stored.outdated.contains(&key);
                match stored.rows.get(&key) {
                    None if totals.events > 0 => new.insert(key, totals),
                    // The day before may have expired, and with it the night's dwell and fuel.
                    Some(old)
                        if !force
                            && stored.of_format_2.contains(&key)
                            && is_the_same_drive(old, &totals) =>
                    {
                        changed.insert(key, old.clone())
                    }
                    Some(old)
                        if (is_outdated || *old != totals)
                            && (force || totals.events >= old.events) =>
                    {
                        changed.insert(key, totals)
                    }
                    _ => None,
                };
            }
        }
        for (rows, nulls) in [(&new, Nulls::Skip), (&changed, Nulls::Erase)] {
            self.write(
                &self.series,
                rows.iter().map(|((day, device), totals)| {
                    device_days::row(*day, device, totals, self.made_with)
                }),
                nulls,
            )
            .await?;
        }
        Ok(new.len() + changed.len())
    }

    async fn enrolled(&self) -> Result<BTreeSet<Arc<SeriesKey>>> {
        Ok(self.reader.roster().await?.into_iter().collect())
    }

    /// The mark comes last, so that a half-written roster is never taken for the fleet.
    async fn enrol(&self, devices: impl Iterator<Item = &Arc<SeriesKey>>) -> Result<()> {
        let roster = roster_key(self.events);
        self.write_names(
            &roster,
            devices.map(|device| (ROSTER_TIME.from, device.texts[0].as_str())),
        )
        .await?;
        self.write_names(&roster, [(ROSTER_TIME.from, DAY_IS_COMPLETE)].into_iter())
            .await
    }
}

/// The fleet's days of a pass, in runs that are summarised together. The newest come first.
pub(super) fn runs_of_days(
    target: &Target,
    extents: &Extents,
    pass: Pass,
) -> Result<Vec<Vec<TimeRange>>> {
    let job = Summariser::new(target)?;
    let mut ranges: Vec<TimeRange> = extents
        .iter()
        .map(|(_, extent)| extent.intersect(pass.range))
        .collect();
    ranges.sort_by_key(|range| range.from);
    let mut days: Vec<TimeRange> = join_ranges(ranges)
        .into_iter()
        .flat_map(|range| job.days(range, pass.settled))
        .collect();
    days.dedup();
    let mut runs: Vec<Vec<TimeRange>> = days
        .chunk_by(|a, b| a.to == b.from)
        .flat_map(|days| days.chunks(DAYS_AT_ONCE))
        .map(<[TimeRange]>::to_vec)
        .collect();
    runs.reverse();
    Ok(runs)
}

/// Returns how many rows it wrote. A day is marked complete only once every device's row is.
pub(super) async fn summarise_run(
    target: &Target,
    extents: &Extents,
    days: &[TimeRange],
    pass: Pass,
) -> Result<usize> {
    let job = Summariser::new(target)?;
    let enrolled = job.enrolled().await?;
    let all = days
        .iter()
        .copied()
        .reduce(TimeRange::hull)
        .unwrap_or_default();
    let stored = job.stored(all).await?;
    let is_due = |day: &TimeRange| day.to > pass.redo_from || !stored.is_done(day);
    let due = days.iter().copied().filter(is_due).reduce(TimeRange::hull);
    let outdated: BTreeSet<&String> = stored.outdated.iter().map(|(_, device)| device).collect();
    // A device that is new to a fleet with a roster may have rows in days that are complete.
    let range_of = |device: &Arc<SeriesKey>| {
        let is_known = enrolled.is_empty() || enrolled.contains(device);
        if is_known && !outdated.contains(&device.texts[0]) {
            due
        } else {
            Some(all)
        }
    };
    let work = extents.iter().filter_map(|(device, extent)| {
        Some((
            device,
            range_of(device).filter(|range| range.overlaps(*extent))?,
        ))
    });
    let written = job.summarise(work.collect(), &stored, pass.force).await?;
    job.write_names(
        &job.series,
        days.iter()
            .filter(|day| is_due(day))
            .map(|day| (day.from, DAY_IS_COMPLETE)),
    )
    .await?;
    Ok(written)
}

/// Adds the new devices to the roster. Call it once every run of days is done.
pub(super) async fn enrol_new(target: &Target, extents: &Extents, pass: Pass) -> Result<()> {
    let job = Summariser::new(target)?;
    let enrolled = job.enrolled().await?;
    // Enrolling a new device says that its past is done, which a pass over a part of it cannot
    // claim.
    let is_left_out = |extent: &TimeRange| {
        !enrolled.is_empty()
            && (extent.from < pass.range.from || extent.to.min(pass.settled) > pass.range.to)
    };
    let left_out: BTreeSet<&Arc<SeriesKey>> = extents
        .iter()
        .filter(|(_, extent)| is_left_out(extent))
        .map(|(device, _)| device)
        .collect();
    let new: BTreeSet<_> = extents
        .iter()
        .map(|(device, _)| device)
        .filter(|device| !enrolled.contains(*device) && !left_out.contains(device))
        .collect();
    if !extents.is_empty() {
        job.enrol(new.into_iter()).await?;
    }
    Ok(())
}

/// Does nothing for a fleet that was never summarised. An event can change the days next to its
/// own.
pub(super) async fn refresh(
    target: &Target,
    touched: &BTreeMap<Arc<SeriesKey>, Vec<TimeRange>>,
) -> Result<()> {
    let job = Summariser::new(target)?;
    if job.reader.roster().await?.is_empty() {
        return Ok(());
    }
    let widened = |days: &TimeRange| TimeRange::new(days.from - DAY, days.to + DAY);
    let mut ranges: Vec<TimeRange> = touched.values().flatten().map(widened).collect();
    ranges.sort_by_key(|range| range.from);
    for range in join_ranges(ranges) {
        for days in job.days(range, time::now()).chunks(DAYS_AT_ONCE) {
            let all = days[0].hull(days[days.len() - 1]);
            let devices = touched
                .iter()
                .filter(|(_, days)| days.iter().any(|days| widened(days).overlaps(all)));
            job.summarise(
                devices.map(|(device, _)| (device, all)).collect(),
                &job.stored(all).await?,
                false,
            )
            .await?;
        }
    }
    job.enrol(touched.keys()).await
}
