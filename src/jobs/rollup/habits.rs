//! Keeps the habits of a site's points up to date.

use std::sync::Arc;

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};

use super::pass::Pass;
use crate::fault::habit::Habit;
use crate::fault::judge::is_plausible;
use crate::fault::learn::MEMORY;
use crate::jobs::Target;
use crate::store::{Stamp, Writing, write_series};
use crate::table::Table;
use crate::table::cell::Key;
use crate::table::key::SeriesKey;
use crate::table::latest::LatestPoint;
use crate::tiers::{habits, packed_rollups};
use crate::time::{HOUR, TimeRange, floor_to};

const POINTS_AT_ONCE: usize = 16;

/// Only latest values are judged, so only the table behind them has habits.
pub fn applies(target: &Target, table: &Table) -> bool {
    let tables = &target.backend.tables;
    table.is_rolled_up
        && tables.latest.is_some()
        && tables
            .readings
            .as_ref()
            .is_some_and(|readings| readings.name == table.name)
}

/// A pass of only new hours moves each habit on, and any other learns it anew.
pub async fn update(target: &Target, table: &Arc<Table>, site: &str, pass: Pass) -> Result<()> {
    let (stamp, reader) = (Stamp::now(), &target.reader());
    let Some(Ok(listed)) = target
        .backend
        .tables
        .latest
        .as_ref()
        .map(|latest| latest.site.kind.parse_key(site))
    else {
        return Ok(());
    };
    let (known, points) = futures::try_join!(reader.habits(site), reader.latest(listed))?;
    let of_point = async |latest: &LatestPoint| {
        let keys = table
            .keys
            .iter()
            .zip([site, &latest.point])
            .map(|(column, text)| column.kind.parse_key(text));
        let Ok(series) = keys.collect::<Result<Vec<Key>, _>>().map(SeriesKey::new) else {
            return Ok(None);
        };
        let before = known.get(&latest.point);
        let newest = latest
            .time
            .max(before.map(|habit| habit.last.time))
            .unwrap_or(pass.settled)
            .min(pass.settled);
        // One that is unknown yet, or in doubt, may have become plain.
        let is_settled = |habit: &&Habit| {
            pass.is_first_sight
                && habit.longest_silence.is_some()
                && is_plausible(habit.values, habit.last)
        };
        let habit = match before.filter(is_settled).cloned() {
            Some(mut habit) => {
                let new = TimeRange::new(habit.until, pass.settled.max(habit.until));
                habit.follow(&reader.rolled_hours(table, &series, new).await?, new.to);
                Some(habit)
            }
            None => {
                let range = TimeRange::new(
                    floor_to(newest - MEMORY, HOUR),
                    pass.settled.min(floor_to(newest + MEMORY, HOUR)),
                );
                Habit::learn(
                    &reader.rolled_hours(table, &series, range).await?,
                    pass.settled,
                )
            }
        };
        anyhow::Ok(habit.map(|habit| (latest.point.clone(), habit)))
    };
    let learning = points.iter().map(of_point);
    let learned: Vec<_> = stream::iter(learning)
        .buffered(POINTS_AT_ONCE)
        .try_filter_map(async |habit| Ok(habit))
        .try_collect()
        .await?;
    let packs = target.derived(&packed_rollups::FORMAT)?;
    let writing = Writing {
        replaces: Some(habits::TIME),
        ..stamp.into()
    };
    Ok(write_series(
        &*target.sink,
        packs,
        &habits::key(table, site),
        habits::rows(packs, &learned),
        writing,
    )
    .await?)
}
