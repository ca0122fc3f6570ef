//! The tables in play, and which routes each one serves.

use std::sync::Arc;

use super::Table;
use super::derived::Format;
use super::key::SeriesKey;
use super::latest::LatestTable;
use crate::answer::error::{Code, Error, Result, quote};

#[derive(Clone, Debug, Default)]
pub struct TableSet {
    /// Behind `/v1/sites`: its keys are the site and the point.
    pub readings: Option<Arc<Table>>,
    pub latest: Option<Arc<LatestTable>>,
    /// Behind `/v1/devices`: its one key is the device.
    pub events: Option<Arc<Table>>,
    /// Behind `/v1/tables`, which includes the two above.
    pub named: Vec<Arc<Table>>,
    /// The tables that `trendgate rollup` writes.
    pub derived: Vec<Arc<Table>>,
}

fn absent(what: &str) -> Error {
    Error::new(
        Code::NotFound,
        format!(
            "This keyspace has no table of {what}; `trendgate init` creates one, or `serves` in the config names one of your own."
        ),
    )
}

impl TableSet {
    pub fn readings(&self) -> Result<&Arc<Table>> {
        self.readings.as_ref().ok_or_else(|| absent("readings"))
    }

    pub fn latest(&self) -> Result<&Arc<LatestTable>> {
        self.latest
            .as_ref()
            .ok_or_else(|| absent("latest readings, which lists a site's points"))
    }

    pub fn events(&self) -> Result<&Arc<Table>> {
        self.events.as_ref().ok_or_else(|| absent("device events"))
    }

    pub fn device(&self, id: &str) -> Result<Arc<SeriesKey>> {
        let key = self.events()?.keys[0]
            .kind
            .parse_device(id)
            .map_err(|why| Error::bad_parameter("device", id, why))?;
        Ok(SeriesKey::new(vec![key]))
    }

    pub fn table(&self, name: &str) -> Result<&Arc<Table>> {
        let unknown = || {
            Error::new(
                Code::NotFound,
                format!("No table is named {}; /v1/tables lists them.", quote(name)),
            )
        };
        self.named
            .iter()
            .find(|table| table.name == name)
            .ok_or_else(unknown)
    }

    /// `named`, and any routed table whose name one of the user's has taken.
    pub fn served(&self) -> impl Iterator<Item = &Arc<Table>> {
        let routed = self.readings.iter().chain(&self.events);
        self.named.iter().chain(
            routed.filter(|routed| !self.named.iter().any(|table| Arc::ptr_eq(table, routed))),
        )
    }

    /// Every bucketed table, served or derived.
    pub fn bucketed(&self) -> impl Iterator<Item = &Arc<Table>> {
        self.served().chain(&self.derived)
    }

    pub fn derived(&self, format: &Format) -> Option<&Arc<Table>> {
        self.derived_named(format.name)
    }

    pub fn derived_named(&self, name: &str) -> Option<&Arc<Table>> {
        self.derived.iter().find(|table| table.name == name)
    }

    /// Puts another description of a served table in each of its places.
    pub fn replace(&mut self, old: &Arc<Table>, new: &Arc<Table>) {
        let places = self
            .named
            .iter_mut()
            .chain(&mut self.readings)
            .chain(&mut self.events);
        for place in places.filter(|place| Arc::ptr_eq(place, old)) {
            *place = new.clone();
        }
    }

    /// The set, with each table that only `other` has.
    pub fn or(mut self, other: &Self) -> Self {
        for (own, others) in [
            (&mut self.named, &other.named),
            (&mut self.derived, &other.derived),
        ] {
            for table in others {
                if own.iter().all(|known| known.name != table.name) {
                    own.push(table.clone());
                }
            }
        }
        self.named.sort_by(|a, b| a.name.cmp(&b.name));
        Self {
            readings: self.readings.or(other.readings.clone()),
            latest: self.latest.or(other.latest.clone()),
            events: self.events.or(other.events.clone()),
            ..self
        }
    }

    /// The set without one of its served tables.
    pub fn without(mut self, gone: &Arc<Table>) -> Self {
        self.named.retain(|table| !Arc::ptr_eq(table, gone));
        for slot in [&mut self.readings, &mut self.events] {
            slot.take_if(|table| Arc::ptr_eq(table, gone));
        }
        self
    }
}
