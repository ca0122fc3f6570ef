//! The engine's state that outlasts a request.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;

use super::budget::admission::Places;
use super::budget::capacity::Capacity;
use super::budget::heavy;
use super::budget::limits::Limits;
use super::budget::tenants::Tenants;
use super::probe::Probe;
use super::read::reader::{Backend, ReadOptions, Reader};
use super::select::listings::Listings;
use super::shared::Shared;
use super::workers::Workers;
use crate::answer::error::{Code, Error, Result};
use crate::catalog::Catalog;
use crate::store::freshness::Freshness;
use crate::store::scan::{Lane, Room, any_room};
use crate::table::set::TableSet;

/// One request may have this fraction of the page reads in flight. All exports together have half
/// of that.
const REQUEST_SHARE: usize = 4;
const BUSY_SHARE: usize = 32;

pub struct Settings {
    /// The tables as the config describes them, which are known before the cluster is.
    pub described: TableSet,
    pub limits: Limits,
    pub capacity: Capacity,
    pub freshness: Freshness,
    pub max_reads: usize,
    pub page_rows: usize,
}

pub struct Engine {
    pub settings: Settings,
    pub places: Places,
    pub tenants: Tenants,
    backend: RwLock<Option<Backend>>,
    /// It can be reloaded.
    catalog: RwLock<Arc<Catalog>>,
    export_lane: Arc<Lane>,
    /// For all the reads of busy tenants, while they give way.
    busy_lane: Arc<Lane>,
    pub listings: Listings,

    pub(super) probes: Shared<(), Vec<Probe>>,
    pub workers: Workers,
}

impl Engine {
    pub fn new(settings: Settings, catalog: Catalog) -> Arc<Self> {
        let freshness = &settings.freshness;
        Arc::new(Self {
            places: Places::new(&settings.capacity, freshness),

            catalog: RwLock::new(Arc::new(catalog)),
            tenants: Tenants::default(),
            backend: RwLock::default(),
            busy_lane: Lane::giving_way(settings.max_reads.div_ceil(BUSY_SHARE)),
            export_lane: Lane::giving_way(settings.max_reads.div_ceil(2 * REQUEST_SHARE)),
            listings: Listings::new(freshness, settings.capacity.deadline),
            probes: Shared::new(Some(Duration::ZERO)),
            workers: Workers::new(),
            settings,
        })
    }

    pub fn serve_from(&self, backend: Backend) {
        *self.backend.write() = Some(backend);
    }

    pub fn replace_catalog(&self, catalog: Catalog) {
        *self.catalog.write() = Arc::new(catalog);
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        self.catalog.read().clone()
    }

    pub fn backend(&self) -> Result<Backend> {
        let unreached = || {
            Error::new(
                Code::ClusterUnavailable,
                "The service has not reached its cluster yet.",
            )
        };
        self.backend.read().clone().ok_or_else(unreached)
    }

    /// For the service's own reads.
    pub fn reader(&self, options: ReadOptions) -> Result<Arc<Reader>> {
        self.reader_within(options, any_room())
    }

    pub fn reader_within(&self, options: ReadOptions, room: Room) -> Result<Arc<Reader>> {
        let mut limits = self.settings.limits.clone();
        if options.is_bulk {
            limits.max_rows_read = usize::MAX;
        }
        let lane = if heavy::is_giving_way() {
            self.busy_lane.clone()
        } else if options.is_bulk {
            self.export_lane.clone()
        } else {
            Lane::giving_way(self.settings.max_reads.div_ceil(REQUEST_SHARE))
        };
        Ok(Reader::new(self.backend()?, limits, lane, options, room))
    }
}
