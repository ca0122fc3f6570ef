//! The names of vehicles: the catalog's, or else those by which they were loaded.

use std::collections::HashMap;
use std::sync::Arc;

use futures::TryStreamExt;

use super::device_names;
use super::id::VehicleId;
use crate::answer::error::{Obstacle, Result};
use crate::catalog::Catalog;
use crate::catalog::series::DEVICE;
use crate::engine::read::prefetch::Pace;
use crate::engine::read::raw;
use crate::engine::read::reader::Reader;
use crate::engine::read::slice::Slice;
use crate::engine::request::Request;
use crate::engine::select::choice::Matcher;
use crate::fleet::notes::NO_EVENTS;
use crate::time::Order;

/// By the vehicle's id.
pub type LoadedNames = Arc<HashMap<String, Arc<str>>>;

pub struct VehicleNames {
    catalog: Arc<Catalog>,
    loaded: LoadedNames,
}

impl VehicleNames {
    pub async fn read(request: &Request) -> Result<Self> {
        Ok(Self {
            catalog: request.catalog.clone(),
            loaded: Arc::new(loaded_names(&request.reader.aside()).await?),
        })
    }

    /// Takes the names that another request has read.
    pub fn with_loaded(request: &Request, loaded: LoadedNames) -> Self {
        Self {
            catalog: request.catalog.clone(),
            loaded,
        }
    }

    pub fn into_loaded(self) -> LoadedNames {
        self.loaded
    }

    /// The id must be that of a selected device.
    pub fn of(&self, id: &str) -> VehicleId {
        let from_catalog = self
            .catalog
            .vehicle(id)
            .and_then(|known| known.title.clone());
        VehicleId {
            device_id: id.to_owned(),
            name: from_catalog.or_else(|| self.loaded.get(id).cloned()),
        }
    }
}

/// Notes each vehicle that the matchers name and that the answer knows nothing of. A mistyped name
/// would otherwise pass for a vehicle that stood still.
pub fn note_silent_vehicles(
    request: &Request,
    matchers: &[Matcher],
    has_events: impl Fn(&str) -> bool,
) {
    let of_devices = matchers.iter().filter(|matcher| matcher.label == DEVICE);
    for name in of_devices.flat_map(|matcher| &matcher.names) {
        let key = request
            .reader
            .tables()
            .device(request.catalog.device_id(name));
        if key.is_ok_and(|key| !has_events(&key.texts.concat())) {
            request.reader.findings.note(NO_EVENTS.about(name));
        }
    }
}

/// The names by which vehicles were loaded, by id. A keyspace without their table has none.
async fn loaded_names(reader: &Arc<Reader>) -> Result<HashMap<String, Arc<str>>> {
    let mut names = HashMap::new();
    let Some(table) = reader.tables().derived(&device_names::FORMAT) else {
        return Ok(names);
    };
    let key = device_names::key(reader.tables().events()?);
    let slice = Slice::unscoped(table, &key, device_names::TIME);
    let mut batches = raw::batches(reader, slice, Order::Asc, Pace::WHOLE);
    loop {
        match batches.try_next().await {
            Ok(Some(batch)) => {
                let rows = device_names::read(table, &batch);
                names.extend(rows.map(|(id, name)| (id.to_owned(), name.into())));
            }
            Err(error) if !error.is(Obstacle::TableIsGone) => return Err(error),
            _ => return Ok(names),
        }
    }
}
