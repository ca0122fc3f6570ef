//! A scope as a key's entry, a grant or a token's claims spell it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::catalog::known::Known;
use crate::catalog::label_key;
use crate::engine::select::access::{Grants, Scope};
use crate::engine::select::granted::Granted;
use crate::table::Table;

/// A value of a key column or a label. A number need not be in quotes.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(untagged, expecting = "a text or a whole number")]
pub enum Wanted {
    Text(String),
    Number(i64),
}

/// By a label or a key column, the values that it may have.
pub type Values = BTreeMap<String, Vec<Wanted>>;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct StatedScope {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub all: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sites: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub devices: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device_labels: Option<Values>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tables: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#where: Option<BTreeMap<String, Values>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zones: Option<Vec<String>>,
}

fn texts(name: &str, values: &[Wanted]) -> Result<Vec<String>, String> {
    let text = |value: &Wanted| match value {
        Wanted::Text(text) => text.clone(),
        Wanted::Number(number) => number.to_string(),
    };
    if values.is_empty() {
        return Err(format!("{name} lists no value"));
    }
    Ok(values.iter().map(text).collect())
}

impl StatedScope {
    /// Whether it says nothing at all of a scope.
    pub fn is_silent(&self) -> bool {
        self.all.is_none() && !self.has_lists()
    }

    fn has_lists(&self) -> bool {
        let lists = [&self.sites, &self.devices, &self.tables, &self.zones];
        lists.iter().any(|list| list.is_some())
            || self.device_labels.is_some()
            || self.r#where.is_some()
    }

    /// One that allows nothing is a mistake, and so an error.
    pub fn resolve(&self, known: Known<'_>) -> Result<Scope, String> {
        if self.all == Some(true) {
            return if self.has_lists() {
                Err("a scope has either `all = true` or lists".to_owned())
            } else {
                Ok(Scope::All)
            };
        }
        let grants = self.grants(known)?;
        if grants.sites.is_empty()
            && !grants.has_devices()
            && grants.tables.is_empty()
            && grants.narrowed.is_empty()
        {
            return Err("its lists are all empty; name some sites, devices or tables or, to allow it everything, write `all = true` in place of the lists".to_owned());
        }
        Ok(Scope::Only(vec![grants]))
    }

    /// A token's lists come from data, so an empty one means "none" and must not lift a bound from its tables.
    pub fn check_no_bound_is_empty(&self, known: Known<'_>) -> Result<(), String> {
        let narrowed = self.r#where.iter().flat_map(BTreeMap::keys);
        let named = Vec::from_iter(
            self.tables
                .iter()
                .flatten()
                .chain(narrowed)
                .filter_map(|name| known.tables.table(name).ok()),
        );
        let names_a_view_of = |routed: &Option<Arc<Table>>| {
            routed
                .as_ref()
                .is_some_and(|routed| named.iter().any(|table| table.source == routed.source))
        };
        let is_empty = |list: &Option<Vec<String>>| list.as_ref().is_some_and(Vec::is_empty);
        let empty = if is_empty(&self.sites) && names_a_view_of(&known.tables.readings) {
            "sites"
        } else if is_empty(&self.devices)
            && self.device_labels.is_none()
            && names_a_view_of(&known.tables.events)
        {
            "devices"
        } else if self.r#where.as_ref().is_some_and(BTreeMap::is_empty) && !named.is_empty() {
            "where"
        } else {
            return Ok(());
        };
        Err(format!(
            "its `{empty}` is empty, which would leave its tables with no bound"
        ))
    }

    fn grants(&self, known: Known<'_>) -> Result<Grants, String> {
        let tables = known.tables;
        let table = |name: &String| {
            tables.table(name).map_err(|_| {
                format!(
                    "no table is named {name:?}; there are {}",
                    Vec::from_iter(tables.served().map(|table| table.name.as_str())).join(", ")
                )
            })
        };
        let spell_site = |name: &str| match &tables.readings {
            Some(table) => Ok(table.keys[0].kind.parse_key(name)?.to_string()),
            None => Ok(name.to_owned()),
        };
        let mut grants = Grants::default();
        for site in self.sites.iter().flatten() {
            grants.sites.add_name_or_glob(site, spell_site)?;
        }
        for device in self.devices.iter().flatten() {
            grants.devices.names.insert(known.device_id(device)?);
        }
        for (label, values) in self.device_labels.iter().flatten() {
            grants
                .device_labels
                .entry(label_key(label))
                .or_default()
                .extend(texts(label, values)?);
        }
        for name in self.tables.iter().flatten() {
            grants.tables.insert(table(name)?.name.clone());
        }
        for (name, columns) in self.r#where.iter().flatten() {
            let narrowed = narrowing(table(name)?, columns, known)
                .map_err(|why| format!("where.{name}: {why}"))?;
            grants.narrowed.insert(name.clone(), narrowed);
        }
        grants.zones.extend(self.zones.iter().flatten().cloned());
        Ok(grants)
    }

    /// Why it may be half-written: it allows more than `before` only by what it leaves out.
    pub fn widened_by_omission(&self, before: &Self) -> Option<&'static str> {
        fn has_lost<T>(before: &Option<T>, now: &Option<T>) -> bool
        where
            for<'a> &'a T: IntoIterator,
        {
            now.is_none() && before.iter().flatten().next().is_some()
        }

        // Sites, devices and `where` bound the tables that it names.
        let names_tables = self.tables.iter().flatten().next().is_some()
            || self.r#where.iter().flatten().next().is_some();
        if self.has_lists() && has_lost(&before.r#where, &self.r#where) {
            Some("has lost its `where`; if that is meant, add `where = {}`")
        } else if !names_tables {
            None
        } else if has_lost(&before.sites, &self.sites) {
            Some("has lost its sites; if that is meant, add `sites = []`")
        } else if has_lost(&before.devices, &self.devices) {
            Some("has lost its devices; if that is meant, add `devices = []`")
        } else if has_lost(&before.device_labels, &self.device_labels) {
            Some("has lost its device_labels; if that is meant, add `device_labels = {}`")
        } else {
            None
        }
    }
}

/// The values are plain names and never globs, since a back end puts a customer's name there.
fn narrowing(
    table: &Table,
    columns: &Values,
    known: Known<'_>,
) -> Result<BTreeMap<String, Granted>, String> {
    if columns.is_empty() {
        return Err(
            "it names no key column; to allow the whole table, list it under `tables`".to_owned(),
        );
    }
    let has_vehicles = known
        .tables
        .events
        .as_ref()
        .is_some_and(|events| events.source == table.source);
    let of_column = |(name, values): (&String, &Vec<Wanted>)| {
        let column = table
            .keys
            .iter()
            .find(|key| key.name == *name)
            .ok_or_else(|| format!("{name:?} is not one of the table's keys"))?;
        let values = texts(name, values)?;
        // A vehicle may go by its name, which the engine looks up.
        for value in values.iter().filter(|_| !has_vehicles) {
            column
                .kind
                .parse_key(value)
                .map_err(|why| format!("{name} = {value:?}: {why}"))?;
        }
        Ok((name.clone(), Granted::of(values)))
    };
    columns.iter().map(of_column).collect()
}
