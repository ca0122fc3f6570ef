//! Keeps the baselines that have been learned.

use std::sync::Arc;

use moka::sync::Cache;
use sha2::{Digest, Sha256};

use super::learn::hours::Conditions;
use super::learn::model::Baseline;
use crate::answer::error::Result;
use crate::metrics::METRICS;

/// A baseline takes up to about this much.
const BASELINE_BYTES: usize = 80_000;
/// Baselines may take this fraction of the cache's size, beside it.
const SHARE_OF_CACHE: usize = 16;

#[derive(Clone)]
pub struct Baselines {
    /// By a digest of all that a baseline learned from. So none can be out of date, and none can
    /// reach a caller who has not read the same values.
    baselines: Cache<[u8; 32], Option<Arc<Baseline>>>,
}

impl Baselines {
    pub fn new(cache_bytes: usize) -> Self {
        Self {
            baselines: Cache::new((cache_bytes / SHARE_OF_CACHE / BASELINE_BYTES) as u64),
        }
    }

    /// It may take a while, so call it on a worker. `None` if there is too little history.
    pub fn baseline(
        &self,
        history: &[f64],
        conditions: Conditions<'_>,
    ) -> Result<Option<Arc<Baseline>>> {
        let hours = history.len();
        let mut digest = Sha256::new_with_prefix(hours.to_le_bytes());
        digest.update(&conditions.slots[..hours]);
        let drivers = conditions
            .drivers
            .iter()
            .map(|driver| &driver.columns[0][..hours]);
        for values in drivers.chain([history]) {
            let bytes: Vec<u8> = values
                .iter()
                .flat_map(|value| value.to_le_bytes())
                .collect();
            digest.update(bytes);
        }
        let learn = || {
            METRICS.baselines_learned.inc();
            Ok(Baseline::learn(history, conditions)?.map(Arc::new))
        };
        let found = self.baselines.try_get_with(digest.finalize().into(), learn);
        found.map_err(Arc::unwrap_or_clone)
    }
}
