//! What a scope allows of one kind of series.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::access::{Grants, Scope};
use super::choice::What;
use super::granted::Granted;
use crate::answer::error::{Code, Error, Result, quote};
use crate::catalog::Catalog;
use crate::catalog::known::Known;
use crate::catalog::series::{DEVICE, POINT, SITE};
use crate::table::Table;
use crate::table::set::TableSet;

/// A series' label must have one of these values.
pub struct Condition<'a> {
    pub label: &'a str,
    pub values: Cow<'a, Granted>,
}

/// One of a scope's ways to a series. All of its conditions must hold.
pub type Way<'a> = Vec<Condition<'a>>;

pub fn forbidden(what: &str) -> Error {
    Error::new(Code::Forbidden, format!("This key does not cover {what}."))
}

/// `None` if every series of this kind may be read. `known` has the tables as the config describes them.
pub fn ways<'a>(scope: &'a Scope, what: &What, known: Known<'a>) -> Result<Option<Vec<Way<'a>>>> {
    let ways: Vec<Way<'_>> = scope
        .grants()
        .iter()
        .filter_map(|grants| way(grants, what, known))
        .collect();
    if scope.is_unlimited() || ways.iter().any(Vec::is_empty) {
        return Ok(None);
    }
    match what {
        _ if !ways.is_empty() => Ok(Some(ways)),
        // A table that does not exist gets the same refusal, so a key cannot probe for names.
        What::Table(name) => Err(forbidden(&format!("the table {}", quote(name)))),
        _ => Err(forbidden("these series")),
    }
}

fn way<'a>(grants: &'a Grants, what: &What, known: Known<'a>) -> Option<Way<'a>> {
    let (table, labels, values): (_, &[&str], _) = match what {
        What::Table(name) => return way_to_view(grants, known.tables.table(name).ok()?, known),
        What::Events => (
            &known.tables.events,
            &[DEVICE],
            devices(grants, known.catalog),
        ),
        What::Readings | What::ReadingsOfSites | What::Latest => (
            &known.tables.readings,
            &[SITE, POINT],
            Cow::Borrowed(&grants.sites),
        ),
    };
    let mut way = vec![Condition {
        label: labels[0],
        values,
    }];
    if let Some(table) = table {
        for Condition { label, values } in narrowing(grants, table, known.tables) {
            let place = table.keys.iter().position(|key| key.name == label)?;
            way.push(Condition {
                label: labels.get(place)?,
                values,
            });
        }
    }
    Some(way)
}

/// A key's sites and devices bound every view of their rows, even a table that the key names.
fn way_to_view<'a>(grants: &'a Grants, view: &Table, known: Known<'a>) -> Option<Way<'a>> {
    let first_key = |routed: &'a Option<Arc<Table>>| {
        let table = routed
            .as_ref()
            .filter(|table| table.source == view.source)?;
        Some(table.keys.first()?.name.as_str())
    };
    let mut way = Vec::new();
    if !grants.sites.is_empty()
        && let Some(label) = first_key(&known.tables.readings)
    {
        way.push(Condition {
            label,
            values: Cow::Borrowed(&grants.sites),
        });
    } else if grants.has_devices()
        && let Some(label) = first_key(&known.tables.events)
    {
        way.push(Condition {
            label,
            values: devices(grants, known.catalog),
        });
    } else if !grants.tables.contains(&view.name) && !grants.narrowed.contains_key(&view.name) {
        return None;
    }
    way.extend(narrowing(grants, view, known.tables));
    // A view that lacks such a column cannot be narrowed, so none of it may be read.
    way.iter()
        .all(|condition| view.keys.iter().any(|key| key.name == condition.label))
        .then_some(way)
}

/// What `where` asks of the key columns of these rows, under whichever name it knows them.
fn narrowing<'a>(grants: &'a Grants, view: &Table, described: &TableSet) -> Way<'a> {
    let has_same_rows = |name: &str| {
        described
            .table(name)
            .is_ok_and(|table| table.source == view.source)
    };
    let columns = grants
        .narrowed
        .iter()
        .filter(|(name, _)| has_same_rows(name))
        .flat_map(|(_, columns)| columns);
    columns
        .map(|(label, values)| Condition {
            label,
            values: Cow::Borrowed(values),
        })
        .collect()
}

/// The named devices, and those that have the labels in today's catalog.
fn devices<'a>(grants: &'a Grants, catalog: &Catalog) -> Cow<'a, Granted> {
    let mut devices = Cow::Borrowed(&grants.devices);
    if !grants.device_labels.is_empty() {
        for (id, vehicle) in &catalog.vehicles {
            let has = |(key, wanted): (&String, &BTreeSet<String>)| {
                vehicle
                    .description
                    .label(key)
                    .is_some_and(|value| wanted.contains(value))
            };
            if grants.device_labels.iter().all(has) {
                devices.to_mut().names.insert(id.clone());
            }
        }
    }
    devices
}

/// Whether a caller may read any of a table, and so may know its name and columns.
pub fn covers_table(scope: &Scope, name: &str, described: &TableSet) -> bool {
    // The catalog decides only which vehicles.
    let known = Known {
        tables: described,
        catalog: &Catalog::default(),
    };
    ways(scope, &What::Table(name.to_owned()), known).is_ok()
}
