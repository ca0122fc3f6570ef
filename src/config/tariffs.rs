//! `[[tariffs]]`.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use serde::Deserialize;
use toml::Spanned;

use crate::catalog::tariff::{Prices, Tariff};
use crate::catalog::units::conversion;
use crate::import::document::{Document, fixed_time};
use crate::time::schedule::Schedule;
use crate::time::text::parse_zone;
use crate::time::zone::Tz;

const MOST_BANDS: usize = 100;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TariffEntry {
    name: String,
    from: Option<toml::Value>,
    currency: String,
    per: String,
    tz: Option<String>,
    price: f64,
    #[serde(default)]
    daily: f64,
    #[serde(default)]
    bands: Vec<BandEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BandEntry {
    during: String,
    price: f64,
}

impl TariffEntry {
    /// Its prices are put into the unit of the tariff's first entry.
    fn prices(&self, tariff: &Tariff) -> Result<Prices, String> {
        if *tariff.currency != self.currency {
            return Err(format!(
                "an earlier entry is in {:?}, and money is never converted",
                tariff.currency
            ));
        }
        let units = conversion(&tariff.per, &self.per, true)
            .map_err(|why| format!("per: {why}"))?
            .factor;
        let tz = self
            .tz
            .as_deref()
            .map(parse_zone)
            .transpose()
            .map_err(|why| format!("tz: {why}"))?;
        if tz.is_none() && !self.bands.is_empty() {
            return Err("its bands are local times, so give tz".to_owned());
        }
        if self.bands.len() > MOST_BANDS {
            return Err(format!("it may have {MOST_BANDS} bands"));
        }
        if !self
            .bands
            .iter()
            .map(|band| band.price)
            .chain([self.price, self.daily])
            .all(f64::is_finite)
        {
            return Err("a price must be a finite number".to_owned());
        }
        let from = self
            .from
            .as_ref()
            .map(|from| fixed_time(from, tz.unwrap_or(Tz::UTC)))
            .transpose()
            .map_err(|why| format!("from: {why}"))?
            .unwrap_or(i64::MIN);
        if tariff.history.iter().any(|earlier| earlier.from == from) {
            return Err("an earlier entry has the same name and from".to_owned());
        }
        let mut bands: Vec<(Schedule, f64)> = Vec::new();
        for BandEntry { during, price } in &self.bands {
            let times = during
                .parse()
                .map_err(|why| format!("during = {during:?}: {why}"))?;
            let times = Schedule::new(&[times], &[]).ok_or("a band has no time")?;
            if bands.iter().any(|(earlier, _)| earlier.overlaps(&times)) {
                return Err(format!("the band {during:?} overlaps an earlier one"));
            }
            bands.push((times, price * units));
        }
        Ok(Prices {
            from,
            tz,
            price: self.price * units,
            daily: self.daily,
            bands,
        })
    }
}

pub(super) fn resolve(
    document: Document<'_>,
    entries: &[Spanned<TariffEntry>],
) -> Result<BTreeMap<String, Arc<Tariff>>> {
    let mut tariffs: BTreeMap<String, Tariff> = BTreeMap::new();
    for spanned in entries {
        let entry = spanned.get_ref();
        let blank = Tariff {
            place: tariffs.len(),
            currency: entry.currency.as_str().into(),
            per: entry.per.clone(),
            history: Vec::new(),
        };
        let tariff = tariffs.entry(entry.name.clone()).or_insert(blank);
        let prices = entry
            .prices(tariff)
            .map_err(|why| document.fault(spanned.span(), "tariffs", why))?;
        tariff.history.push(prices);
        tariff.history.sort_by_key(|prices| prices.from);
    }
    Ok(tariffs
        .into_iter()
        .map(|(name, tariff)| (name, Arc::new(tariff)))
        .collect())
}
