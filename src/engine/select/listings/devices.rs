//! The vehicles.

use std::sync::Arc;

use super::{Devices, Keys, Listings, series_of};
use crate::answer::error::Result;
use crate::catalog::series::DEVICE;
use crate::engine::read::derived;
use crate::engine::read::reader::Reader;
use crate::engine::read::slice::Slice;
use crate::engine::select::selection::Selection;
use crate::table::key::SeriesKey;
use crate::time::TimeRange;

impl Listings {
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
    pub(super) fn listed_devices(selection: &Selection) -> Result<Option<Keys>> {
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

    /// A vehicle of the catalog counts before the roster has it.
    pub(super) async fn all_and_catalogued_devices(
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
    pub(super) async fn all_devices(&self, reader: &Arc<Reader>) -> Result<Keys> {
        let roster = derived::roster(reader).await?;
        if !roster.is_empty() {
            return Ok(roster);
        }
        self.walk(reader, reader.tables().events()?).await
    }
}
