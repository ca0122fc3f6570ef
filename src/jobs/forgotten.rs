//! Which series `forget` is asked to remove.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};

use crate::table::Table;
use crate::table::key::SeriesKey;
use crate::table::set::TableSet;

#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
#[command(group = clap::ArgGroup::new("series").args(["sites", "devices", "table"]).required(true).multiple(true))]
pub struct Choice {
    /// Every point of this site; may be repeated
    #[arg(long = "site", value_name = "NAME")]
    pub sites: Vec<String>,
    /// This vehicle, by its id or name; may be repeated
    #[arg(long = "device", value_name = "ID")]
    devices: Vec<String>,
    /// Series of this table, by its name in /v1/tables
    #[arg(long, value_name = "NAME", requires = "keys")]
    table: Option<String>,
    /// Those with this value in a key column. Give several to match several columns, or any of several values
    #[arg(long = "key", value_name = "COLUMN=VALUE", requires = "table")]
    keys: Vec<String>,
}

/// The name of a key column, and a value.
type KeyValue<'a> = (&'a str, String);

/// Some series of one table.
#[derive(Clone)]
pub struct Forgotten {
    pub table: Arc<Table>,
    /// By the index of a key column: the values that it may have.
    values: BTreeMap<usize, BTreeSet<String>>,
}

impl Forgotten {
    /// `text_of` gives a series' value in a key column.
    pub fn has_texts(&self, text_of: impl Fn(usize) -> String) -> bool {
        self.values
            .iter()
            .all(|(&index, values)| values.contains(&text_of(index)))
    }

    pub fn may_be_of_site(&self, site: &str) -> bool {
        self.values.get(&0).is_none_or(|sites| sites.contains(site))
    }

    pub fn has(&self, series: &SeriesKey) -> bool {
        self.has_texts(|index| series.texts[index].clone())
    }

    fn new(table: &Arc<Table>, pairs: &[KeyValue<'_>]) -> Result<Self> {
        let mut values: BTreeMap<usize, BTreeSet<String>> = BTreeMap::new();
        for (name, text) in pairs {
            let names = Vec::from_iter(table.keys.iter().map(|key| key.name.as_str()));
            let index = names.iter().position(|key| key == name);
            let index = index.with_context(|| {
                format!(
                    "--key: {name:?} is no key of {}, which has {names:?}",
                    table.name
                )
            })?;
            let key = table.keys[index]
                .kind
                .parse_key(text)
                .map_err(|why| anyhow!("{name} {text:?}: {why}"))?;
            values.entry(index).or_default().insert(key.to_string());
        }
        Ok(Self {
            table: table.clone(),
            values,
        })
    }
}

impl Choice {
    /// It covers every description that the config has of the same rows.
    pub fn resolve(&self, tables: &TableSet) -> Result<Vec<Forgotten>> {
        let mut asked: Vec<(&Arc<Table>, Vec<KeyValue<'_>>)> = Vec::new();
        if !self.sites.is_empty() {
            let readings = tables.readings()?;
            asked.push((
                readings,
                self.sites
                    .iter()
                    .map(|site| (&*readings.keys[0].name, site.clone()))
                    .collect(),
            ));
        }
        if !self.devices.is_empty() {
            let events = tables.events()?;
            let pair =
                |name: &String| Ok((&*events.keys[0].name, tables.device(name)?.texts.concat()));
            asked.push((
                events,
                self.devices.iter().map(pair).collect::<Result<_>>()?,
            ));
        }
        if let Some(name) = &self.table {
            let mut pairs = Vec::new();
            for key in &self.keys {
                let (column, value) = key
                    .split_once('=')
                    .with_context(|| format!("--key {key:?}: use COLUMN=VALUE"))?;
                pairs.push((column, value.to_owned()));
            }
            let table = tables
                .table(name)
                .context("--table: a table of your own needs its --config")?;
            asked.push((table, pairs));
        }
        let mut forgotten = Vec::new();
        for (table, pairs) in asked {
            forgotten.push(Forgotten::new(table, &pairs)?);
            for other in tables
                .served()
                .filter(|other| other.source == table.source && !Arc::ptr_eq(other, table))
            {
                let twin = Forgotten::new(other, &pairs);
                ensure!(
                    twin.is_ok(),
                    "the table {} describes the same rows with other keys; leave it out of the config, or forget its series first",
                    other.name
                );
                forgotten.extend(twin);
            }
        }
        Ok(forgotten)
    }
}
