//! Finds the series that a selection stands for. Callers share the lists that this reads.
//!
//! A shared list is whole, whoever asked for it. Each caller gets what its selection admits.

mod devices;
mod formulas;
mod points;
mod walks;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use crate::answer::error::Result;
use crate::catalog::series::{SITE, Series};
use crate::engine::notes::MATCHES_NOTHING;
use crate::engine::read::reader::Reader;
use crate::engine::read::slice::Slice;
use crate::engine::select::choice::What;
use crate::engine::select::selection::Selection;
use crate::engine::shared::Shared;
use crate::store::freshness::Freshness;
use crate::table::cell::Key;
use crate::table::key::SeriesKey;
use crate::table::latest::LatestPoint;
use crate::tiers::habits::Habits;
use crate::time::TimeRange;

/// The job changes them once an hour.
const HABITS_KEPT: Duration = Duration::from_secs(60);
const LISTED_IN_A_TURN: usize = 16;
/// A series or a latest value in a list.
const LISTED_BYTES: usize = 400;

type Keys = Vec<Arc<SeriesKey>>;
/// Each series of a table, and a time within its newest bucket that has begun, if it has one.
type Walked = BTreeMap<Arc<SeriesKey>, Option<i64>>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Devices {
    All,
    Only(Keys),
}

pub struct Listings {
    /// By site, and by points where only a few were read.
    snapshots: Shared<(Key, Vec<Key>), Vec<LatestPoint>>,
    sites: Shared<(), BTreeSet<String>>,
    habits: Shared<String, Habits>,
    /// By the table's name, and the times that were looked for.
    walks: Shared<(String, TimeRange), Walked>,
    oldest_walk: Duration,
}

/// The items that `chosen` gives something for. A long list lets other work run, and counts
/// against the caller's memory.
async fn gather<T: Sync, U>(
    reader: &Reader,
    items: &[T],
    chosen: impl Fn(&T) -> Option<U>,
) -> Result<Vec<U>> {
    let mut gathered = Vec::new();
    for some in items.chunks(LISTED_IN_A_TURN) {
        gathered.extend(some.iter().filter_map(&chosen));
        reader.make_room(gathered.len() * LISTED_BYTES)?;
        tokio::task::coop::consume_budget().await;
    }
    Ok(gathered)
}

async fn series_of(
    selection: &Selection,
    reader: &Reader,
    keys: &[Arc<SeriesKey>],
) -> Result<Vec<Arc<Series>>> {
    gather(reader, keys, |key| selection.series(key.clone())).await
}

impl Listings {
    pub fn new(freshness: &Freshness, deadline: Duration) -> Self {
        Self {
            snapshots: Shared::new(freshness.unless_off(freshness.latest_lifetime)),
            sites: Shared::new(freshness.unless_off(freshness.latest_lifetime)),
            habits: Shared::new(
                freshness.unless_off(
                    freshness
                        .latest_lifetime
                        .max(HABITS_KEPT.min(freshness.cache_lifetime)),
                ),
            ),
            walks: Shared::new(freshness.unless_off(freshness.cache_lifetime))
                .finishing_after(deadline / 2),
            oldest_walk: freshness.cache_lifetime + deadline,
        }
    }

    /// The selected series over a range. Named ones come first, in the order given.
    pub async fn slice(
        &self,
        selection: &Selection,
        reader: &Arc<Reader>,
        range: TimeRange,
    ) -> Result<Slice> {
        let slice = self
            .with_formulas(
                self.chosen(selection, reader, range).await?,
                selection,
                reader,
            )
            .await?;
        // An empty answer has a note of its own.
        if !slice.series().is_empty()
            && (selection.needs_listing() || *selection.what() == What::ReadingsOfSites)
        {
            let unmatched = selection.unmatched(slice.series());
            reader
                .findings
                .note_all(unmatched.iter().map(|given| MATCHES_NOTHING.about(given)));
        }
        Ok(slice)
    }

    async fn chosen(
        &self,
        selection: &Selection,
        reader: &Arc<Reader>,
        range: TimeRange,
    ) -> Result<Slice> {
        let table = reader.tables().holding(selection.what())?;
        let keys = match selection.what() {
            What::Readings => {
                self.points(selection, reader, selection.only_key(SITE)?, true)
                    .await?
            }
            What::ReadingsOfSites => {
                let check_count = |count: usize| reader.bounds.limits.check_report_series(count);
                let series = self
                    .points_of_sites(selection, reader, true, check_count)
                    .await?;
                return Ok(Slice::new(table.clone(), series, range));
            }
            What::Events => match Self::listed_devices(selection)? {
                Some(listed) => listed,
                None => self.all_and_catalogued_devices(selection, reader).await?,
            },
            What::Table(_) | What::Latest => selection.named_series(&reader.bounds.limits)?,
        };
        selection.refuse_named_outside(&keys)?;
        Ok(Slice::new(
            table.clone(),
            series_of(selection, reader, &keys).await?,
            range,
        ))
    }

    /// Every selected series of any kind, for PromQL. With
    /// `trusts_names`, a series whose keys are all named is not looked up.
    pub async fn all(
        &self,
        selection: &Selection,
        reader: &Arc<Reader>,
        trusts_names: bool,
    ) -> Result<Vec<Arc<Series>>> {
        let limits = &reader.bounds.limits;
        let keys = match selection.what() {
            _ if trusts_names && selection.names_every_key() => selection.named_series(limits)?,
            What::Events => self.all_devices(reader).await?,
            What::ReadingsOfSites if reader.tables().latest.is_some() => {
                return self
                    .points_of_sites(selection, reader, trusts_names, |_| Ok(()))
                    .await;
            }
            what => self.walk(reader, reader.tables().holding(what)?).await?,
        };
        series_of(selection, reader, &keys).await
    }
}
