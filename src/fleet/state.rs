//! What the fleet's routes share for as long as the process lasts.

use std::sync::Arc;

use parking_lot::RwLock;

use super::settings::Fleet;
use super::vehicles::names::LoadedNames;
use crate::answer::notes::Hint;
use crate::engine::select::listings::Devices;
use crate::engine::shared::Shared;
use crate::store::freshness::Freshness;
use crate::table::rows::SeriesRows;

pub struct FleetState {
    /// They can be reloaded.
    settings: RwLock<Arc<Fleet>>,
    /// By the devices, and by how far back their fixes are looked for.
    pub positions: Shared<(Devices, i64), Positions>,
}

/// What callers with the same selection share.
pub struct Positions {
    pub events: Vec<SeriesRows>,
    pub names: LoadedNames,
    pub hint: Hint,
}

impl FleetState {
    pub fn new(fleet: Fleet, freshness: &Freshness) -> Self {
        Self {
            settings: RwLock::new(Arc::new(fleet)),
            positions: Shared::new(freshness.unless_off(freshness.latest_lifetime)),
        }
    }

    /// A request asks once, and keeps them to its end.
    pub fn settings(&self) -> Arc<Fleet> {
        self.settings.read().clone()
    }

    pub fn replace(&self, fleet: Fleet) {
        *self.settings.write() = Arc::new(fleet);
    }
}
