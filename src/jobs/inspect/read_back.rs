//! Proves a description by reading sampled rows as the service would.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, ensure};
use futures::TryStreamExt;

use super::clock::Clock;
use super::sample::{Sample, Sampled};
use crate::store::Store;
use crate::store::cassandra::schema::SampledRow;
use crate::store::scan::{Caller, Lane, Scan, any_room};
use crate::table::Table;
use crate::table::cell::Key;
use crate::table::key::SeriesKey;
use crate::time::TimeRange;
use crate::time::rfc3339::Time;

/// A sampled row that the description has to find.
pub struct Witness {
    pub series: Arc<SeriesKey>,
    pub time: i64,
}

async fn finds(store: &dyn Store, table: &Arc<Table>, witness: &Witness) -> Result<bool> {
    let caller = Caller::new(Lane::new(1), true, true, any_room());
    let instant = TimeRange::new(witness.time, witness.time + 1);
    for scan in Scan::of_first_rows(table, &witness.series, instant, &caller) {
        if store.scan(scan).try_next().await?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

pub async fn read_back(store: &dyn Store, table: &Arc<Table>, witnesses: &[Witness]) -> Result<()> {
    for witness in witnesses {
        ensure!(
            finds(store, table, witness).await?,
            "the config does not find the sampled row of {:?} at {}, so it is not printed",
            witness.series.texts,
            Time(witness.time)
        );
    }
    Ok(())
}

impl Sampled {
    /// Rows from all over the samples that were kept. `keys` are the places of the series' keys.
    pub fn witnesses(&self, clock: &Clock, samples: &[Sample], keys: &[usize]) -> Vec<Witness> {
        let kept: BTreeMap<&[Key], &[i64]> = samples
            .iter()
            .map(|sample| (&sample.key[..], &sample.times[..]))
            .collect();
        let is_kept = |&(row, time): &(&SampledRow, i64)| {
            kept.get(&row.key[..clock.at])
                .is_some_and(|ends| ends.contains(&time))
        };
        let rows: Vec<_> = self.timed_rows(clock).filter(is_kept).collect();
        let witness = |&(row, time): &(&SampledRow, i64)| Witness {
            series: SeriesKey::new(keys.iter().map(|&at| row.key[at].clone()).collect()),
            time,
        };
        rows.iter()
            .step_by(rows.len().div_ceil(MOST_WITNESSES).max(1))
            .map(witness)
            .collect()
    }
}

const MOST_WITNESSES: usize = 200;
