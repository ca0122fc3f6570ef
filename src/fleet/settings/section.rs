//! `[fleet]` and `[[fleet.rules]]`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use toml::Spanned;

use super::zones::Zones;
use super::{Fleet, Rule, RuleTest, SPEED_UNITS, geofences, parse_stop};
use crate::catalog::known::Known;
use crate::import::document::{Document, fixed_time};
use crate::text_file::read_text;
use crate::time::text::parse_zone;
use crate::time::zone::Tz;
use crate::time::{MINUTE, TimeRange};

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FleetEntry {
    tz: Option<Spanned<String>>,
    speed_unit: Option<Spanned<String>>,
    stop: Option<Spanned<String>>,
    moving_kmh: Option<Spanned<f64>>,
    implausible_kmh: Option<Spanned<f64>>,
    refuel_pct: Option<Spanned<f64>>,
    #[serde(default)]
    rules: Vec<Spanned<RuleEntry>>,
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
enum RuleEntry {
    Speed {
        name: String,
        devices: Option<Vec<String>>,
        limit: f64,
        zone: Option<String>,
    },
    EngineOn {
        name: String,
        devices: Option<Vec<String>>,
        from: toml::Value,
        to: toml::Value,
    },
    OffRoute {
        name: String,
        devices: Option<Vec<String>>,
        route: PathBuf,
        max_distance_m: f64,
    },
}

fn parse_amount(amount: &f64) -> Result<f64, String> {
    if amount.is_finite() && *amount >= 0.0 {
        Ok(*amount)
    } else {
        Err(format!("{amount} is not a number from 0 up"))
    }
}

fn parse_speed_unit(name: &str) -> Result<f64, String> {
    let found = SPEED_UNITS
        .iter()
        .find(|(unit, _)| unit.eq_ignore_ascii_case(name.trim()));
    found.map(|(_, kmh)| *kmh).ok_or_else(|| {
        format!(
            "use one of {}",
            SPEED_UNITS.map(|(unit, _)| unit).join(", ")
        )
    })
}

fn setting<T, V>(
    document: Document<'_>,
    key: &str,
    given: &Option<Spanned<T>>,
    default: V,
    parse: impl Fn(&T) -> Result<V, String>,
) -> Result<V> {
    given.as_ref().map_or(Ok(default), |given| {
        parse(given.get_ref())
            .map_err(|why| document.fault(given.span(), &format!("fleet.{key}"), why))
    })
}

impl FleetEntry {
    pub fn resolve(&self, document: Document<'_>, zones: Zones, known: Known<'_>) -> Result<Fleet> {
        let tz = setting(document, "tz", &self.tz, Tz::UTC, |name| parse_zone(name))?;
        let folder = document
            .name
            .and_then(Path::parent)
            .unwrap_or(Path::new(""));
        let rule = |entry: &Spanned<RuleEntry>| {
            entry
                .get_ref()
                .resolve(folder, tz, &zones, known)
                .map_err(|why| document.fault(entry.span(), "fleet.rules", format!("{why:#}")))
        };
        Ok(Fleet {
            tz,
            kmh_per_unit: setting(document, "speed_unit", &self.speed_unit, 1.0, |name| {
                parse_speed_unit(name)
            })?,
            moving_kmh: setting(document, "moving_kmh", &self.moving_kmh, 3.0, parse_amount)?,
            implausible_kmh: setting(
                document,
                "implausible_kmh",
                &self.implausible_kmh,
                250.0,
                parse_amount,
            )?,
            refuel_pct: setting(document, "refuel_pct", &self.refuel_pct, 5.0, parse_amount)?,
            stop: setting(document, "stop", &self.stop, 5 * MINUTE, |text| {
                parse_stop(text)
            })?,
            rules: self.rules.iter().map(rule).collect::<Result<_>>()?,
            zones: Arc::new(zones),
        })
    }
}

impl RuleEntry {
    fn resolve(&self, folder: &Path, tz: Tz, zones: &Zones, known: Known<'_>) -> Result<Rule> {
        let amount =
            |key: &str, amount: &f64| parse_amount(amount).map_err(|why| anyhow!("{key}: {why}"));
        let instant = |key: &str, value: &toml::Value| {
            fixed_time(value, tz).map_err(|why| anyhow!("{key}: {why}"))
        };
        let test = match self {
            Self::Speed { limit, zone, .. } => {
                let find = |name: &String| {
                    let found = zones.names.iter().position(|zone| zone == name);
                    found.with_context(|| {
                        format!(
                            "zone {name:?} is not among those of --geofences, {:?}",
                            zones.names
                        )
                    })
                };
                RuleTest::Speed {
                    limit: amount("limit", limit)?,
                    zone: zone.as_ref().map(find).transpose()?,
                }
            }
            Self::EngineOn { from, to, .. } => {
                let period = TimeRange::new(instant("from", from)?, instant("to", to)?);
                ensure!(!period.is_empty(), "from must be before to");
                RuleTest::EngineOn { period }
            }
            Self::OffRoute {
                route,
                max_distance_m,
                ..
            } => {
                let path = folder.join(route);
                let (route, lon_scale) = geofences::route(&read_text(&path)?)
                    .with_context(|| path.display().to_string())?;
                RuleTest::OffRoute {
                    metres: amount("max_distance_m", max_distance_m)?,
                    route,
                    lon_scale,
                }
            }
        };
        let (Self::Speed { name, devices, .. }
        | Self::EngineOn { name, devices, .. }
        | Self::OffRoute { name, devices, .. }) = self;
        ensure!(
            !name.trim().is_empty(),
            "name is empty; answers tell rules apart by it"
        );
        ensure!(
            devices.as_ref().is_none_or(|devices| !devices.is_empty()),
            "devices is empty; leave it out to mean every device"
        );
        let devices = devices
            .iter()
            .flatten()
            .map(|device| known.device_id(device).map_err(anyhow::Error::msg));
        Ok(Rule {
            name: name.clone(),
            devices: devices.collect::<Result<_>>()?,
            test,
        })
    }
}
