//! What each feature keeps for as long as the process lasts. A handler takes its own as `State`.

use std::sync::Arc;

use axum::extract::FromRef;

use crate::baseline::known::Baselines;
use crate::fleet::settings::Fleet;
use crate::fleet::state::FleetState;
use crate::latest::overwritten::Overwritten;
use crate::latest::polls::Polls;
use crate::store::freshness::Freshness;

#[derive(Clone)]
pub struct Features {
    pub fleet: Arc<FleetState>,
    polls: Polls,
    overwritten: Overwritten,
    baselines: Baselines,
}

impl Features {
    pub fn new(fleet: Fleet, freshness: &Freshness) -> Self {
        Self {
            fleet: Arc::new(FleetState::new(fleet, freshness)),
            polls: Polls::new(freshness.poll),
            overwritten: Overwritten::default(),
            baselines: Baselines::new(freshness.cache_bytes()),
        }
    }
}

impl FromRef<Features> for Arc<FleetState> {
    fn from_ref(features: &Features) -> Self {
        features.fleet.clone()
    }
}

impl FromRef<Features> for Polls {
    fn from_ref(features: &Features) -> Self {
        features.polls.clone()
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
