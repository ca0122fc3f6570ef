//! What each feature keeps for as long as the process lasts. A handler takes its own as `State`.

use std::sync::Arc;

use axum::extract::FromRef;

use crate::baseline::known::Baselines;
use crate::fleet::settings::Fleet;
use crate::fleet::state::FleetState;
use crate::latest::overwritten::Overwritten;
use crate::live::shared::Live;
use crate::store::freshness::Freshness;

#[derive(Clone)]
pub struct Features {
    pub fleet: Arc<FleetState>,
    live: Live,
    pub overwritten: Overwritten,
    baselines: Baselines,
}

impl Features {
    pub fn new(fleet: Fleet, freshness: &Freshness) -> Self {
        let overwritten = Overwritten::default();
        Self {
            fleet: Arc::new(FleetState::new(fleet, freshness)),
            live: Live::new(freshness.poll, overwritten.clone()),
            overwritten,
            baselines: Baselines::new(freshness.cache_bytes()),
        }
    }
}

impl FromRef<Features> for Arc<FleetState> {
    fn from_ref(features: &Features) -> Self {
        features.fleet.clone()
    }
}

impl FromRef<Features> for Live {
    fn from_ref(features: &Features) -> Self {
        features.live.clone()
    }
}

impl FromRef<Features> for Baselines {
    fn from_ref(features: &Features) -> Self {
        features.baselines.clone()
    }
}

impl FromRef<Features> for Overwritten {
    fn from_ref(features: &Features) -> Self {
        features.overwritten.clone()
    }
}
