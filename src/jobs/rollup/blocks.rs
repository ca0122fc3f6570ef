//! Makes a site's blocks again from its packs, and writes those that differ.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt, stream};

use crate::jobs::Target;
use crate::jobs::reader::{JobReader, LONG_SILENCE};
use crate::meter::kind::{HORIZON, LONGEST_STEP};
use crate::readings::hour::Hour;
use crate::store::{Stamp, write_series};
use crate::table::Table;
use crate::table::column::Role;
use crate::table::key::SeriesKey;
use crate::tiers::block::build::{BlockBuilder, History};
use crate::tiers::block::{self, Layout};
use crate::tiers::checkpoints::Extent;
use crate::tiers::{packed_rollups, provenance, site_rows};
use crate::time::grid::Grid;
use crate::time::period::Period;
use crate::time::zone::Tz;
use crate::time::{ALL_TIME, Order, TimeRange, union};

/// A full block of this many months takes 70 MB.
const MONTHS_AT_ONCE: usize = 6;
const POINTS_AT_ONCE: usize = 8;
const DELETIONS_AT_ONCE: usize = 16;
/// With this many hours of readings on a side of some months, no more are looked for there.
const ENOUGH_HOURS: usize = 8;

type Point = (Arc<SeriesKey>, Extent);

fn all_of(extent: &Extent) -> impl Iterator<Item = TimeRange> {
    extent.rows.iter().chain(&extent.records).copied()
}

/// The whole UTC months that some ranges touch, ascending.
fn months_of(ranges: impl Iterator<Item = TimeRange>) -> Vec<TimeRange> {
    let starts = union(ranges).into_iter().flat_map(|range| {
        Grid {
            range,
            step: Some(Period::MONTH),
            tz: Tz::UTC,
        }
        .starts()
    });
    BTreeSet::from_iter(starts)
        .into_iter()
        .map(|start| TimeRange::new(start, Period::MONTH.next(start, Tz::UTC)))
        .collect()
}

/// All the hours of the site's `points` must have been rolled up until `settled`, since a block takes a lack of them for silence.
pub async fn rebuild(
    target: &Target,
    table: &Arc<Table>,
    points: &[Point],
    settled: i64,
) -> Result<()> {
    let Some(((first, _), value)) = points.first().zip(table.role(Role::Value)) else {
        return Ok(());
    };
    let site = SiteJob {
        target,
        table,
        settled,
        reader: target.reader(),
        site: &first.texts[0],
        stamp: Stamp::now(),
        blocks: block::count_for(points.len()),
        made_with: provenance::of_fields(table, [value]),
    };
    let mut members: BTreeMap<usize, Vec<&Point>> = BTreeMap::from([(0, Vec::new())]);
    for point in points {
        members
            .entry(block::number_of(&point.0.texts[1], site.blocks))
            .or_default()
            .push(point);
    }
    members
        .values_mut()
        .for_each(|members| members.sort_by_key(|(key, _)| &key.texts[1]));
    let months = months_of(
        points
            .iter()
            .flat_map(|(_, extent)| all_of(extent))
            .map(|range| range.intersect(TimeRange::new(ALL_TIME.from, settled))),
    );
    for months in months
        .chunk_by(|a, b| a.to == b.from)
        .flat_map(|run| run.chunks(MONTHS_AT_ONCE))
    {
        for (&number, members) in members.iter().rev() {
            site.build(number, members, months).await?;
        }
    }
    Ok(())
}

/// Keeps the blocks that some changed hours could bear on from serving, until they are made again.
pub async fn withdraw<'a>(
    target: &Target,
    table: &Table,
    changes: impl Iterator<Item = (&'a SeriesKey, TimeRange)>,
) -> Result<()> {
    let Some(packs) = target.backend.tables.derived(&packed_rollups::FORMAT) else {
        return Ok(());
    };
    let mut by_site: BTreeMap<&str, Vec<TimeRange>> = BTreeMap::new();
    let past = TimeRange::new(ALL_TIME.from, crate::time::now());
    for (series, range) in changes {
        by_site
            .entry(&series.texts[0])
            .or_default()
            .push(range.intersect(past));
    }
    let reader = &target.reader();
    let blocks = by_site.into_iter().flat_map(|(site, ranges)| {
        let changed = months_of(ranges.iter().copied());
        months_of(
            ranges
                .into_iter()
                .map(|range| range.widened(LONGEST_STEP).intersect(past)),
        )
        .into_iter()
        .map(move |month| Ok((site, month, changed.contains(&month))))
    });
    let withdraw_one = async |(site, month, has_changed): (&str, TimeRange, bool)| {
        // Most months beside the change have no block, and need no tombstone. A changed one does, against a block that is being made.
        if !has_changed && reader.block_head(table, site, 0, month).await?.is_none() {
            return Ok(());
        }
        let partitions = packs
            .buckets(month, Order::Asc)
            .map(|(bucket, _)| packs.partition_key(&block::key(table, site, 0), &bucket, 0));
        try_join_all(partitions.map(|partition| target.sink.delete(packs, partition))).await?;
        Ok(())
    };
    stream::iter(blocks)
        .try_for_each_concurrent(DELETIONS_AT_ONCE, &withdraw_one)
        .await
}

struct SiteJob<'a> {
    target: &'a Target,
    table: &'a Arc<Table>,
    reader: JobReader,
    site: &'a str,
    settled: i64,
    stamp: Stamp,
    blocks: usize,
    made_with: i64,
}

impl SiteJob<'_> {
    /// The months follow one another.
    async fn build(&self, number: usize, members: &[&Point], months: &[TimeRange]) -> Result<()> {
        let range = months[0].hull(months[months.len() - 1]);
        let builder = |&month: &TimeRange| {
            BlockBuilder::new(
                Layout {
                    month,
                    members: members.len(),
                },
                self.blocks,
                self.made_with,
                self.settled,
            )
        };
        let mut builders = Vec::from_iter(months.iter().map(builder));
        let mut histories = stream::iter(members)
            .map(|point| self.hours_around(point, range))
            .buffered(POINTS_AT_ONCE);
        for (key, _) in members {
            let hours = histories.try_next().await?.unwrap_or_default();
            let history = History::new(&hours);
            builders
                .iter_mut()
                .for_each(|builder| builder.add(&key.texts[1], &history));
        }
        try_join_all(
            builders
                .into_iter()
                .map(|builder| self.store(number, builder)),
        )
        .await
        .map(drop)
    }

    /// A point's hours in a range, and on each side as far as a meter's judge would look.
    async fn hours_around(&self, (key, extent): &Point, range: TimeRange) -> Result<Vec<Hour>> {
        let known = all_of(extent)
            .reduce(TimeRange::hull)
            .unwrap_or(range)
            .whole_days()
            .intersect(TimeRange::new(ALL_TIME.from, self.settled));
        let mut reach = 2 * HORIZON;
        loop {
            let read = range.widened(reach).intersect(known);
            let hours = self.reader.rolled_hours(self.table, key, read).await?;
            let filled = |side: TimeRange| {
                hours
                    .iter()
                    .filter(|hour| hour.summary.count > 0 && side.contains(hour.start))
                    .count()
            };
            let has_past = read.from <= known.from
                || filled(TimeRange::new(read.from, range.from)) >= ENOUGH_HOURS;
            let has_future =
                read.to >= known.to || filled(TimeRange::new(range.to, read.to)) >= ENOUGH_HOURS;
            if (has_past && has_future) || reach >= LONGEST_STEP {
                return Ok(hours);
            }
            reach = (2 * reach).max(LONG_SILENCE);
        }
    }

    /// The head goes last, so that it never speaks for rows that are not there.
    async fn store(&self, number: usize, builder: BlockBuilder) -> Result<()> {
        let month = builder.month();
        let ((head, rows), stored) = (
            builder.finish(),
            self.reader
                .block_head(self.table, self.site, number, month)
                .await?,
        );
        let (packs, key) = (
            self.target.derived(&packed_rollups::FORMAT)?,
            block::key(self.table, self.site, number),
        );
        if stored
            .as_ref()
            .is_none_or(|stored| stored.digest != head.digest)
        {
            write_series(
                &*self.target.sink,
                packs,
                &key,
                site_rows::rows(packs, rows),
                self.stamp,
            )
            .await?;
        }
        let text = serde_json::to_vec(&head)?;
        if stored.is_none_or(|stored| serde_json::to_vec(&stored).ok().as_ref() != Some(&text)) {
            write_series(
                &*self.target.sink,
                packs,
                &key,
                site_rows::rows(packs, [(month.from, text)]),
                self.stamp,
            )
            .await?;
        }
        Ok(())
    }
}
