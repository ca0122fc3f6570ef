//! `--vehicles`: names, service intervals and labels of vehicles.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::sheet::Sheet;
use crate::answer::error::quote;
use crate::catalog::{Description, Vehicle};
use crate::import::sheet::dates::{self, DateOrder};
use crate::import::sheet::headings::DEVICE_NAMES;
use crate::import::sheet::numbers::{DecimalMark, Marks};
use crate::table::cell::CqlType;
use crate::table::set::TableSet;
use crate::time::civil;
use crate::time::text::Written;
use crate::time::zone::Tz;

/// `order` is what the file's other dates show, if they all agree.
fn parse_date(text: &str, order: Option<DateOrder>) -> Result<String, String> {
    if order.is_none() && DateOrder::matters_to(text) {
        let why = "the file does not show whether its day or its month comes first";
        return Err(format!("{why}; write it as 2026-10-27"));
    }
    if text.len() < "20261027".len() && text.parse::<u32>().is_ok() {
        return Err("it looks like a spreadsheet's day number; write it as 2026-10-27".to_owned());
    }
    let (Written::Once(time) | Written::Twice(time, _)) =
        dates::parse(text, order.unwrap_or(DateOrder::Dmy), Tz::UTC)?;
    Ok(civil(time).date().to_string())
}

/// Nobody services a vehicle every 15.000 km to the metre, so a mark that can group thousands does.
fn parse_interval(text: &str) -> Result<f64, String> {
    let read = |mark: DecimalMark| {
        Marks::given(mark)
            .parse(text, CqlType::Double)
            .ok()?
            .number()
    };
    let readings = [DecimalMark::Point, DecimalMark::Comma]
        .into_iter()
        .filter_map(read);
    let interval = readings.reduce(f64::max).filter(|&interval| interval > 0.0);
    interval.ok_or_else(|| "use a number above zero".to_owned())
}

/// By id. Of several rows about one vehicle, the later's filled cells win.
pub fn read(name: &str, text: &str, tables: &TableSet) -> Result<BTreeMap<String, Vehicle>> {
    let sheet = Sheet::read(name, text, &DEVICE_NAMES)?;
    let device = sheet.column(&DEVICE_NAMES);
    let [title, serviced_on, every_km, every_h] = [
        "name",
        "servicedon",
        "serviceeverykm",
        "serviceeveryengineh",
    ]
    .map(|heading| sheet.column(&[heading]));
    let mut orders: Vec<DateOrder> = sheet
        .rows()
        .filter_map(|row| DateOrder::shown_by(row.text(serviced_on)?))
        .collect();
    orders.dedup();
    let order = orders.pop().filter(|_| orders.is_empty());
    let mut vehicles: BTreeMap<String, Vehicle> = BTreeMap::new();
    for row in sheet.rows() {
        let origin = row.origin();
        let given = row
            .text(device)
            .with_context(|| format!("{origin}: its device_id is empty"))?;
        let id = tables
            .device(given)
            .map_err(|error| anyhow!("{origin}: {error}"))?
            .texts
            .concat();
        let vehicle = vehicles.entry(id).or_default();
        let own_name = Some(given).filter(|given| {
            uuid::Uuid::try_parse(given).is_err() && vehicle.description.title.is_none()
        });
        Arc::make_mut(&mut vehicle.description).overlay(&Description {
            title: row.value(title).or(own_name).map(Arc::from),
            labels: row.labels(&[device, title, serviced_on, every_km, every_h]),
            ..Description::default()
        });
        vehicle.serviced_on = row
            .parsed(serviced_on, |text| parse_date(text, order))?
            .or(vehicle.serviced_on.take());
        vehicle.service_every_km = row
            .parsed(every_km, parse_interval)?
            .or(vehicle.service_every_km);
        vehicle.service_every_engine_h = row
            .parsed(every_h, parse_interval)?
            .or(vehicle.service_every_engine_h);
        vehicle.origin = origin;
    }
    check_names(&vehicles, tables)?;
    Ok(vehicles)
}

/// A name stands for its vehicle in requests, so it may stand for no other.
fn check_names(vehicles: &BTreeMap<String, Vehicle>, tables: &TableSet) -> Result<()> {
    let mut named: HashMap<&str, &Vehicle> = HashMap::new();
    for (id, vehicle) in vehicles {
        let Some(name) = &vehicle.description.title else {
            continue;
        };
        let as_an_id = tables
            .device(name)
            .ok()
            .map(|key| key.texts.concat())
            .filter(|other| other != id);
        let is_literal_id = as_an_id
            .as_deref()
            .is_some_and(|other| other.eq_ignore_ascii_case(name));
        ensure!(
            !is_literal_id || tables.events()?.keys[0].kind == CqlType::Text,
            "{}: the name {} is also an id that another vehicle may have; add a word to it",
            vehicle.origin,
            quote(name)
        );
        let other = named
            .insert(name, vehicle)
            .or(as_an_id.and_then(|other| vehicles.get(&other)));
        if let Some(other) = other {
            bail!(
                "{}: the name {} also stands for the vehicle of {}",
                vehicle.origin,
                quote(name),
                other.origin
            );
        }
    }
    Ok(())
}
