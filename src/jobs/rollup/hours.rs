//! Hourly rollups, a series and a month at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use super::packs::Packer;
use super::pass::{Extents, MONTHS_AT_ONCE, Pass, SeriesMonth};
use crate::jobs::reader::JobReader;
use crate::jobs::{Progress, Target};
use crate::readings::hour::Hour;
use crate::store::{Nulls, write_series};
use crate::table::Table;
use crate::table::key::SeriesKey;
use crate::tiers::{hourly_rollups, provenance};
use crate::time::grid::Grid;
use crate::time::period::Period;
use crate::time::zone::Tz;
use crate::time::{self, ALL_TIME, DAY, HOUR, TimeRange, floor_to, join_ranges};

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Outcome {
    /// Rows of the derived table that the stage writes.
    pub written: usize,
    /// Hours left alone because their raw rows are now fewer.
    pub kept: usize,
    pub packed_days: usize,
}

impl std::ops::AddAssign for Outcome {
    fn add_assign(&mut self, other: Self) {
        *self = Self {
            written: self.written + other.written,
            kept: self.kept + other.kept,
            packed_days: self.packed_days + other.packed_days,
        };
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} rollup rows written", self.written)?;
        if self.packed_days > 0 {
            write!(f, ", {} days packed", self.packed_days)?;
        }
        if self.kept > 0 {
            write!(
                f,
                ", {} kept because they hold more readings than the raw table now does (--force \
                 replaces them)",
                self.kept
            )?;
        }
        Ok(())
    }
}

fn cut(range: TimeRange, step: Period) -> impl Iterator<Item = TimeRange> {
    Grid {
        range,
        step: Some(step),
        tz: Tz::UTC,
    }
    .windows()
}

struct Roller<'a> {
    target: &'a Target,
    reader: JobReader,
    table: &'a Arc<Table>,
    rollups: &'a Arc<Table>,
    packer: Packer<'a>,
    /// The field under which finished days are noted. It names the fields, so that a change of them
    /// starts afresh.
    bookmarks: String,
    /// What a bookmark must be made with in order to count.
    made_with: i64,
}

impl<'a> Roller<'a> {
    fn new(target: &'a Target, table: &'a Arc<Table>) -> Result<Self> {
        let rollups = target.derived(&hourly_rollups::FORMAT)?;
        let fields: BTreeSet<String> = table.numeric_fields().map(|field| field.name).collect();
        let columns = table.numeric_fields().map(|field| field.column);
        Ok(Self {
            made_with: provenance::of_fields(table, columns),
            target,
            reader: target.reader(),
            table,
            rollups,
            packer: Packer::new(target)?,
            bookmarks: format!("done:{}", serde_json::to_string(&fields)?),
        })
    }

    async fn stored(
        &self,
        series: &SeriesKey,
        field: &str,
        range: TimeRange,
    ) -> Result<BTreeMap<i64, Hour>> {
        let key = hourly_rollups::key(self.table, series, field);
        let hours = self.reader.stored_hours(self.rollups, &key, range).await?;
        Ok(hours.into_iter().map(|hour| (hour.start, hour)).collect())
    }

    async fn write(
        &self,
        series: &SeriesKey,
        field: &str,
        hours: &[Hour],
        nulls: Nulls,
    ) -> Result<()> {
        let key = hourly_rollups::key(self.table, series, field);
        let rows = hourly_rollups::rows(self.rollups, hours);
        Ok(write_series(&*self.target.sink, self.rollups, &key, rows, nulls).await?)
    }

    /// Rolls up every hour of `range`. A day with no reading gets no rows: its partition is cheap
    /// to read. It also returns the start of each day that has a reading.
    async fn roll(
        &self,
        series: &Arc<SeriesKey>,
        range: TimeRange,
        force: bool,
    ) -> Result<(Outcome, BTreeSet<i64>)> {
        let fields: Vec<_> = self.table.numeric_fields().collect();
        let rolled = self.reader.roll(self.table, series, &fields, range).await?;
        let days: BTreeSet<i64> = rolled
            .iter()
            .flatten()
            .map(|hour| floor_to(hour.start, DAY))
            .collect();
        let mut outcome = Outcome::default();
        for (field, rolled) in fields
            .iter()
            .zip(rolled)
            .filter(|_| force || !days.is_empty())
        {
            let stored = self.stored(series, &field.name, range).await?;
            let made_with = Some(provenance::of_fields(self.table, [field.column]));
            let mut rolled = rolled.into_iter().peekable();
            let mut new = Vec::new();
            let mut changed = Vec::new();
            for start in (range.from..range.to).step_by(HOUR as usize) {
                let mut hour = rolled.next_if(|hour| hour.start == start).unwrap_or(Hour {
                    start,
                    ..Hour::default()
                });
                hour.made_with = made_with;

                match stored.get(&start) {
                    None => new.extend(days.contains(&floor_to(start, DAY)).then_some(hour)),
                    Some(old) if *old == hour => {}
                    Some(old) if old.row_count() > hour.row_count() && !force => outcome.kept += 1,
                    Some(_) => changed.push(hour),
                }
            }
            let key = hourly_rollups::key(self.table, series, &field.name);
            let touched = new
                .iter()
                .chain(&changed)
                .map(|hour| floor_to(hour.start, DAY));
            self.packer.withdraw(&key, &touched.collect()).await?;
            self.write(series, &field.name, &new, Nulls::Skip).await?;
            self.write(series, &field.name, &changed, Nulls::Erase)
                .await?;
            outcome.written += new.len() + changed.len();
            outcome.packed_days += self.packer.pack(&key, range, ALL_TIME.from).await?;
        }
        Ok((outcome, days))
    }

    /// Rolls up the days of `range` that are unfinished or due to be redone, and then notes the
    /// whole ones. An empty day stays unfinished, since a logger that was offline may yet upload it.
    async fn catch_up(
        &self,
        series: &Arc<SeriesKey>,
        range: TimeRange,
        pass: Pass,
    ) -> Result<Outcome> {
        let mut finished = if range.from < pass.redo_from {
            self.stored(series, &self.bookmarks, range).await?
        } else {
            BTreeMap::new()
        };
        finished.retain(|_, bookmark| bookmark.made_with == Some(self.made_with));
        let due: Vec<TimeRange> = cut(range, Period::DAY)
            .filter(|day| day.to > pass.redo_from || !finished.contains_key(&day.from))
            .collect();
        let mut outcome = Outcome::default();
        let mut with_readings = BTreeSet::new();
        for days in join_ranges(due.iter().copied()).into_iter().rev() {
            let (of_days, mut found) = self.roll(series, days, pass.force).await?;
            outcome += of_days;
            with_readings.append(&mut found);
        }
        let whole = due
            .iter()
            .filter(|day| day.len() == DAY && !finished.contains_key(&day.from))
            .filter(|day| with_readings.contains(&day.from));
        self.write(
            series,
            &self.bookmarks,
            &whole
                .map(|day| Hour {
                    start: day.from,
                    made_with: Some(self.made_with),
                    ..Hour::default()
                })
                .collect::<Vec<_>>(),
            Nulls::Skip,
        )
        .await?;
        Ok(outcome)
    }

    /// Rolls `range` up again if any of it has been.
    async fn refresh(&self, series: &Arc<SeriesKey>, range: TimeRange) -> Result<Outcome> {
        let mut fields = self
            .table
            .numeric_fields()
            .map(|field| field.name)
            .chain([self.bookmarks.clone()]);
        loop {
            let Some(field) = fields.next() else {
                return Ok(Outcome::default());
            };
            if !self.stored(series, &field, range).await?.is_empty() {
                return Ok(self.roll(series, range, false).await?.0);
            }
        }
    }
}

async fn total(
    progress: &Progress,
    months: impl Iterator<Item = impl Future<Output = Result<Outcome>>>,
) -> Result<Outcome> {
    let mut outcomes = stream::iter(months).buffer_unordered(MONTHS_AT_ONCE);
    let mut total = Outcome::default();
    while let Some(outcome) = outcomes.try_next().await? {
        total += outcome;
        progress.step();
    }
    Ok(total)
}

/// Newest first, so that recent charts are the first to get quick.
pub(super) fn months(extents: &Extents, pass: Pass) -> Vec<SeriesMonth> {
    let whole_days = |extent: &TimeRange| extent.whole_days().intersect(pass.range);
    let mut months: Vec<SeriesMonth> = extents
        .iter()
        .flat_map(|(series, extent)| {
            cut(whole_days(extent), Period::MONTH).map(|month| (series.clone(), month))
        })
        .collect();
    months.sort_by_key(|(_, month)| std::cmp::Reverse(month.to));
    months
}

pub(super) async fn roll_months(
    target: &Target,
    table: &Arc<Table>,
    months: &[SeriesMonth],
    pass: Pass,
    progress: &Progress,
) -> Result<Outcome> {
    let roller = Roller::new(target, table)?;
    let work = months
        .iter()
        .map(|(series, month)| roller.catch_up(series, *month, pass));
    total(progress, work).await
}

pub(super) async fn refresh(
    target: &Target,
    table: &Arc<Table>,
    touched: &BTreeMap<Arc<SeriesKey>, Vec<TimeRange>>,
) -> Result<Outcome> {
    let roller = Roller::new(target, table)?;
    let closed = TimeRange::new(ALL_TIME.from, floor_to(time::now(), HOUR));
    let ranges = touched.iter().flat_map(|(series, days)| {
        days.iter()
            .map(move |days| (series, days.intersect(closed)))
    });
    let months: Vec<_> = ranges
        .flat_map(|(series, days)| cut(days, Period::MONTH).map(move |month| (series, month)))
        .collect();
    let progress = Progress::new("refreshing rollups".to_owned(), months.len() as u64);
    total(
        &progress,
        months
            .into_iter()
            .map(|(series, month)| roller.refresh(series, month)),
    )
    .await
}
