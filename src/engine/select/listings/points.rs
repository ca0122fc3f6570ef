//! The sites, their points and their latest values.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};

use super::{Keys, LISTED_BYTES, Listings, gather, series_of};
use crate::answer::error::Result;
use crate::catalog::series::{POINT, SITE, Series};
use crate::engine::read::reader::Reader;
use crate::engine::read::site_rows;
use crate::engine::select::choice::What;
use crate::engine::select::latest_value::LatestValue;
use crate::engine::select::selection::Selection;
use crate::table::cell::Key;
use crate::table::key::SeriesKey;
use crate::table::latest::LatestPoint;
use crate::tiers::habits::Habits;

const SITES_AT_ONCE: usize = 8;

impl Listings {
    /// The named sites, and then any others that the selection accepts.
    pub(super) async fn points_of_sites(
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

    /// The named points of a site, and then any others of the latest table that the selection
    /// accepts. Unless `trusts_names`, a named point must be in that table too.
    pub(super) async fn points(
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
        let site = reader.tables().latest()?.site_key(name)?;
        self.snapshot(reader, site, Vec::new()).await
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
}
