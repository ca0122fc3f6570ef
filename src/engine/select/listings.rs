//! Finds the series that a selection stands for. Callers share the lists that this reads.
//!
//! A shared list is whole, whoever asked for it. Each caller gets what its selection admits.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};

use super::choice::What;
use super::latest_value::LatestValue;
use super::selection::Selection;
use crate::answer::error::{Code, Error, Result, quote};
use crate::archive::served::Known;
use crate::catalog::computed;
use crate::catalog::series::{DEVICE, POINT, SITE, Series};
use crate::engine::notes::{ARCHIVE_IS_UNLISTED, MATCHES_NOTHING};
use crate::engine::read::reader::Reader;
use crate::engine::read::slice::Slice;
use crate::engine::read::{derived, site_rows};
use crate::engine::shared::Shared;
use crate::store::freshness::Freshness;
use crate::table::Table;
use crate::table::cell::Key;
use crate::table::key::SeriesKey;
use crate::table::latest::LatestPoint;
use crate::tiers::habits::Habits;
use crate::time::{ALL_TIME, TimeRange};

const SITES_AT_ONCE: usize = 8;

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

    /// How long ago the oldest walk that is still in use may have begun.
    pub fn oldest_walk_millis(&self) -> i64 {
        self.oldest_walk.as_millis() as i64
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

    /// The named sites, and then any others that the selection accepts.
    async fn points_of_sites(
        &self,
        selection: &Selection,
        reader: &Arc<Reader>,
        trusts_names: bool,
        check_count: impl Fn(usize) -> Result<()>,
    ) -> Result<Vec<Arc<Series>>> {
        let rule = selection.rule(SITE)?;
        let named = rule.named_keys()?;
        let mut sites = named.clone();
        if !rule.has_only_names() {
            let all = self.latest_sites(reader).await?;
            let matching = all
                .iter()
                .filter(|site| rule.accepts(site))
                .filter_map(|site| rule.parse(site).ok());
            sites.extend(matching.filter(|site| !named.contains(site)));
        }
        let of_site = |site: Key| {
            let is_named = trusts_names && named.contains(&site);
            self.points(selection, reader, site, is_named)
        };
        let mut of_sites = stream::iter(sites).map(of_site).buffered(SITES_AT_ONCE);
        let mut series = Vec::new();
        while let Some(keys) = of_sites.try_next().await? {
            series.extend(series_of(selection, reader, &keys).await?);
            reader.make_room(series.len() * LISTED_BYTES)?;
            check_count(series.len())?;
        }
        Ok(series)
    }

    /// The selected points of one site that exist, sorted. Without a latest table, they come from
    /// a walk of the readings.
    pub async fn existing_points(
        &self,
        selection: &Selection,
        reader: &Arc<Reader>,
    ) -> Result<Vec<Arc<Series>>> {
        let site = selection.only_key(SITE)?;
        let keys = match reader.tables().latest {
            Some(_) => self.points(selection, reader, site, false).await?,
            None => self.walk(reader, reader.tables().readings()?).await?,
        };
        series_of(selection, reader, &keys).await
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

    /// The selected series of a table that exist, sorted. Each has a time within the newest bucket that it had at the last walk.
    pub async fn with_newest_buckets(
        &self,
        selection: &Selection,
        reader: &Arc<Reader>,
    ) -> Result<Vec<(Arc<Series>, Option<i64>)>> {
        let walked = self
            .walk_of(ALL_TIME, reader, reader.tables().holding(selection.what())?)
            .await?;
        let selected = |&(key, newest): &(&Arc<SeriesKey>, &Option<i64>)| {
            Some((selection.series(key.clone())?, *newest))
        };
        gather(reader, &Vec::from_iter(walked.iter()), selected).await
    }

    async fn latest_sites(&self, reader: &Reader) -> Result<Arc<BTreeSet<String>>> {
        let sites = reader.sites()?;
        let read = async move { Ok(sites.await?.iter().map(Key::to_string).collect()) };
        self.sites.get((), reader.is_fresh(), read).await
    }

    /// The latest values of a selection of one site, sorted by name.
    pub async fn latest(
        &self,
        selection: &Selection,
        reader: &Arc<Reader>,
    ) -> Result<Vec<LatestValue>> {
        let site = selection.only_key(SITE)?;
        let name = site.to_string();
        let snapshot = self.snapshot(reader, site, selection.few_points()?).await?;
        let selected = |latest: &LatestPoint| {
            let description = selection.point(&name, &latest.point)?;
            Some(latest.clone().judged(None, description))
        };
        gather(reader, &snapshot, selected).await
    }

    /// The selected sites, sorted. For the readings, they come from a walk of that table.
    pub async fn sites(&self, selection: &Selection, reader: &Arc<Reader>) -> Result<Vec<String>> {
        let all = if *selection.what() == What::Latest {
            self.latest_sites(reader).await?
        } else {
            let keys = self.walk(reader, reader.tables().readings()?).await?;
            Arc::new(keys.iter().map(|key| key.texts[0].clone()).collect())
        };
        Ok(all
            .iter()
            .filter(|site| selection.admits(SITE, site))
            .cloned()
            .collect())
    }

    /// The selected sites that are named, whether or not they exist, and any others that exist, sorted.
    pub async fn named_and_listed_sites(
        &self,
        selection: &Selection,
        reader: &Arc<Reader>,
    ) -> Result<BTreeSet<String>> {
        let rule = selection.rule(SITE)?;
        let mut sites: BTreeSet<String> = rule.named_keys()?.iter().map(Key::to_string).collect();
        if !rule.has_only_names() {
            sites.extend(self.sites(selection, reader).await?);
        }
        Ok(sites)
    }

    /// The ids of the selected devices that are known to exist, sorted.
    pub async fn devices(
        &self,
        selection: &Selection,
        reader: &Arc<Reader>,
    ) -> Result<Vec<String>> {
        let all = self.all_devices(reader).await?;
        let series = all.into_iter().filter_map(|key| selection.series(key));
        Ok(series.map(|series| series.name.clone()).collect())
    }

    /// A slice of devices, with any other selected one that has events in `times`.
    pub async fn with_devices_of(
        &self,
        times: TimeRange,
        known: Slice,
        selection: &Selection,
        reader: &Arc<Reader>,
    ) -> Result<Slice> {
        if Self::listed_devices(selection)?.is_some() {
            return Ok(known);
        }
        let mut keys = Vec::from_iter(
            self.walk_of(times, reader, known.table())
                .await?
                .keys()
                .cloned(),
        );
        keys.extend(known.series().iter().map(|series| series.key.clone()));
        keys.sort();
        keys.dedup();
        Ok(Slice::new(
            known.table().clone(),
            series_of(selection, reader, &keys).await?,
            known.range,
        ))
    }

    /// What two selections of devices must have in common to share an answer. `None` if this one
    /// can share with no other.
    pub fn identity(selection: &Selection) -> Result<Option<Devices>> {
        if selection.is_everything() {
            return Ok(Some(Devices::All));
        }
        if selection.chooses_labels() {
            return Ok(None);
        }
        Ok(Self::listed_devices(selection)?.map(Devices::Only))
    }

    /// The devices that the matchers or the scope list, sorted. `None` if they must be looked up.
    fn listed_devices(selection: &Selection) -> Result<Option<Keys>> {
        let Some(listed) = selection.rule(DEVICE)?.listed_keys()? else {
            return Ok(None);
        };
        let mut keys: Keys = listed
            .into_iter()
            .map(|device| SeriesKey::new(vec![device]))
            .collect();
        keys.sort();
        Ok(Some(keys))
    }

    /// The named points of a site, and then any others of the latest table that the selection
    /// accepts. Unless `trusts_names`, a named point must be in that table too.
    async fn points(
        &self,
        selection: &Selection,
        reader: &Arc<Reader>,
        site: Key,
        trusts_names: bool,
    ) -> Result<Keys> {
        let rule = selection.rule(POINT)?;
        let mut points = if trusts_names {
            rule.named_keys()?
        } else {
            Vec::new()
        };
        if !rule.has_only_names() || !trusts_names {
            let name = site.to_string();
            let snapshot = self.whole_site(reader, &name).await?;
            let computed = selection.catalog.computed_at(&name);
            let named: HashSet<Key> = points.iter().cloned().collect();
            let matching = |latest: &LatestPoint| {
                (rule.accepts(&latest.point) && !computed.contains_key(&*latest.point))
                    .then_some(())?;
                rule.parse(&latest.point)
                    .ok()
                    .filter(|point| !named.contains(point))
            };
            points.extend(gather(reader, &snapshot, matching).await?);
            if selection.takes_computed && !snapshot.is_empty() && !computed.is_empty() {
                let computed = computed
                    .keys()
                    .filter(|point| rule.accepts(point))
                    .filter_map(|point| rule.parse(point).ok());
                points.extend(computed.filter(|point| !named.contains(point)));
                points[named.len()..].sort();
            }
        }
        gather(reader, &points, |point| {
            Some(SeriesKey::new(vec![site.clone(), point.clone()]))
        })
        .await
    }

    /// Those of all of a site's points, whatever the scope.
    pub async fn habits(&self, reader: &Arc<Reader>, site: &str) -> Result<Arc<Habits>> {
        let (aside, name) = (reader.strictly_aside(), site.to_owned());
        self.habits
            .get(site.to_owned(), reader.is_fresh(), async move {
                site_rows::habits(&aside, &name).await
            })
            .await
    }

    /// The latest values of all of a site's stored points, whatever the scope.
    pub async fn whole_site(&self, reader: &Reader, name: &str) -> Result<Arc<Vec<LatestPoint>>> {
        let site = reader
            .tables()
            .latest()?
            .site
            .kind
            .parse_key(name)
            .map_err(|why| Error::bad_parameter(SITE, name, why))?;
        self.snapshot(reader, site, Vec::new()).await
    }

    /// Binds each computed point of a slice to its inputs.
    async fn with_formulas(
        &self,
        slice: Slice,
        selection: &Selection,
        reader: &Reader,
    ) -> Result<Slice> {
        let is_computed = |series: &Series| {
            series
                .description
                .as_ref()
                .is_some_and(|known| known.is_computed)
        };
        let Some(first) = slice.series().iter().find(|series| is_computed(series)) else {
            return Ok(slice);
        };
        if !selection.takes_computed || !slice.table().keys[1].kind.is_text() {
            return Err(Error::new(
                Code::BadParameter,
                format!(
                    "{} is computed, so it has no rows. Ask for its trend, states, aggregates or latest value.",
                    quote(&first.name)
                ),
            ));
        }
        let mut bound = Vec::new();
        for of_site in slice
            .series()
            .chunk_by(|a, b| a.key.keys[0] == b.key.keys[0])
        {
            let name = &of_site[0].key.texts[0];
            let site = computed::Site::new(&selection.catalog, name);
            let needs_points =
                site.needs_its_points() && of_site.iter().any(|series| is_computed(series));
            let stored = if needs_points {
                self.whole_site(reader, name).await?
            } else {
                Arc::default()
            };
            let site = site.with_points(stored.iter().map(|latest| &*latest.point));
            for series in of_site {
                if !is_computed(series) {
                    bound.push(series.clone());
                    continue;
                }
                let refuse = |why: String| {
                    Error::new(
                        Code::BadParameter,
                        format!("{} cannot be computed: {why}.", quote(&series.name)),
                    )
                };
                let computed = Some(Arc::new(site.bind(&series.key.texts[1]).map_err(refuse)?));
                bound.push(Arc::new(Series {
                    computed,
                    ..(**series).clone()
                }));
                tokio::task::coop::consume_budget().await;
            }
        }
        Ok(slice.with_series(bound))
    }

    async fn snapshot(
        &self,
        reader: &Reader,
        site: Key,
        points: Vec<Key>,
    ) -> Result<Arc<Vec<LatestPoint>>> {
        let read = reader.latest(site.clone(), points.clone())?;
        self.snapshots
            .get((site, points), reader.is_fresh(), read)
            .await
    }

    /// A vehicle of the catalog counts before the roster has it.
    async fn all_and_catalogued_devices(
        &self,
        selection: &Selection,
        reader: &Arc<Reader>,
    ) -> Result<Keys> {
        let mut keys = self.all_devices(reader).await?;
        for id in selection.catalog.vehicles.keys() {
            keys.push(reader.tables().device(id)?);
        }
        keys.sort();
        keys.dedup();
        Ok(keys)
    }

    /// The roster that `trendgate rollup` keeps or, without one, a walk of the events table.
    async fn all_devices(&self, reader: &Arc<Reader>) -> Result<Keys> {
        let roster = derived::roster(reader).await?;
        if !roster.is_empty() {
            return Ok(roster);
        }
        self.walk(reader, reader.tables().events()?).await
    }

    /// Every series of a table, sorted, from a walk of its partition keys.
    async fn walk(&self, reader: &Reader, table: &Arc<Table>) -> Result<Keys> {
        Ok(self
            .walk_of(ALL_TIME, reader, table)
            .await?
            .keys()
            .cloned()
            .collect())
    }

    /// Those with a row in `times`, in the cluster or the archive, and perhaps others.
    async fn walk_of(
        &self,
        times: TimeRange,
        reader: &Reader,
        table: &Arc<Table>,
    ) -> Result<Arc<Walked>> {
        let mut partitions = reader.partition_keys(table, times);
        let room = reader.aside();
        let begun_until = table.bucket_end(reader.bounds.now);
        let read = async move {
            let mut walked = Walked::new();
            while let Some((key, time)) = partitions.try_next().await? {
                let newest = walked.entry(key).or_default();
                *newest = (*newest).max((time < begun_until).then_some(time));
                room.make_room(walked.len() * LISTED_BYTES)?;
            }
            Ok(walked)
        };
        let mut walked = self
            .walks
            .get((table.name.clone(), times), reader.is_fresh(), read)
            .await?;
        match reader.bounds.archive_of(table) {
            Some(Known(Ok(archived))) => {
                if !archived.has_all_series {
                    reader.findings.note(ARCHIVE_IS_UNLISTED);
                }
                for (key, _) in archived
                    .series
                    .0
                    .iter()
                    .filter(|(_, rows)| rows.overlaps(times))
                {
                    if !walked.contains_key(key) {
                        Arc::make_mut(&mut walked).insert(key.clone(), None);
                    }
                }
            }
            Some(Known(Err(_))) => reader.findings.note(ARCHIVE_IS_UNLISTED),
            None => {}
        }
        Ok(walked)
    }
}
