//! Flags and TOML to tables, fleet settings and keys. `docs/configuration.md` is the reference.

mod access;
pub mod derived;
pub mod file;

pub mod names;
mod tables;
mod tariffs;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use self::derived::FORMATS;
use self::file::File;

use self::names::parse_name;
pub use self::tables::print::table_to_toml;
use crate::auth::credentials::Access;
use crate::catalog::Catalog;
use crate::catalog::computed::check_formulas;
use crate::catalog::known::Known;
use crate::fleet::settings::{Fleet, geofences};
use crate::import::catalog;
use crate::import::document::Document;
use crate::table::Table;
use crate::table::set::TableSet;
use crate::text_file::read_text;

const BUILT_IN: Document<'static> = Document {
    name: None,
    text: include_str!("built_in.toml"),
};

/// `None` is any.
#[derive(Clone, Debug)]
struct GoodCodes(Option<Arc<[i64]>>);

fn parse_good_quality(text: &str) -> Result<GoodCodes, String> {
    if text.eq_ignore_ascii_case("any") {
        return Ok(GoodCodes(None));
    }
    let codes: Result<BTreeSet<i64>, _> = text.split(',').map(|code| code.trim().parse()).collect();
    let codes = codes.map_err(|_| "use codes such as 0,64, or any")?;
    Ok(GoodCodes(Some(codes.into_iter().collect())))
}

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Tables")]
pub struct ConfigOptions {
    /// The keyspace of the readings, latest and events tables
    #[arg(long, value_name = "NAME", default_value = "telemetry", value_parser = parse_name)]
    pub keyspace: String,
    /// The keyspace of the tables that trendgate adds [default: the same]
    #[arg(long, value_name = "NAME", value_parser = parse_name)]
    rollup_keyspace: Option<String>,
    /// The quality codes of the built-in table's readings that count in statistics, or `any`. A reading
    /// with no code always counts
    #[arg(long, value_name = "CODES", default_value = "0", allow_hyphen_values = true, value_parser = parse_good_quality)]
    good_quality: GoodCodes,
    /// Your own tables, fleet settings and API keys
    #[arg(long, value_name = "FILE.toml")]
    pub config: Option<PathBuf>,
    /// Zones for visits, dwell and rules, as GeoJSON
    #[arg(long, value_name = "FILE")]
    pub geofences: Option<PathBuf>,
    /// Titles, units, kinds and labels of points
    #[arg(long, value_name = "FILE.csv")]
    points: Option<PathBuf>,
    /// Names, service intervals and labels of vehicles
    #[arg(long, value_name = "FILE.csv")]
    vehicles: Option<PathBuf>,
}

/// Texts that stand in for the files that were not given.
#[derive(Clone, Copy, Default)]
pub struct StandIns {
    pub config: &'static str,
    pub geofences: Option<&'static str>,
    pub points: Option<&'static str>,
    pub vehicles: Option<&'static str>,
}

pub struct Config {
    /// Every table that is described, whether or not it exists.
    pub tables: TableSet,
    pub fleet: Fleet,
    pub catalog: Catalog,
    pub access: Access,
}

/// The tables of a config, without the built-in ones.
pub fn tables_from_toml(text: &str, keyspace: &str) -> Result<TableSet> {
    let document = Document {
        name: Some(Path::new("the config")),
        text,
    };
    tables::resolve(document, &document.parse()?, keyspace)
}

impl ConfigOptions {
    pub fn rollup_keyspace(&self) -> &str {
        self.rollup_keyspace.as_deref().unwrap_or(&self.keyspace)
    }

    pub fn load(&self) -> Result<Config> {
        self.load_or(StandIns::default())
    }

    fn catalog(&self, stand_ins: StandIns, tables: &TableSet) -> Result<Catalog> {
        let file = |path: &Option<PathBuf>, stand_in: Option<&str>| match path {
            Some(path) => read_text(path).map(|text| Some((path.display().to_string(), text))),
            None => Ok(stand_in.map(|text| ("the sample".to_owned(), text.to_owned()))),
        };
        let points = file(&self.points, stand_ins.points)?
            .map(|(name, text)| catalog::points::read(&name, &text));
        let vehicles = file(&self.vehicles, stand_ins.vehicles)?
            .map(|(name, text)| catalog::vehicles::read(&name, &text, tables));
        Ok(Catalog::new(
            points.transpose()?.unwrap_or_default(),
            vehicles.transpose()?.unwrap_or_default(),
        ))
    }

    pub fn load_or(&self, stand_ins: StandIns) -> Result<Config> {
        let zones = match (&self.geofences, stand_ins.geofences) {
            (Some(path), _) => geofences::zones(&read_text(path)?)
                .with_context(|| format!("--geofences {}", path.display()))?,
            (None, text) => text.map(geofences::zones).transpose()?.unwrap_or_default(),
        };
        let text = self
            .config
            .as_deref()
            .map_or_else(|| Ok(stand_ins.config.to_owned()), read_text)?;
        let document = Document {
            name: self.config.as_deref(),
            text: &text,
        };
        let file: File = document.parse()?;
        let own = tables::resolve(document, &file, &self.keyspace)?;
        let mut built_in = tables::resolve(BUILT_IN, &BUILT_IN.parse()?, &self.keyspace)?;
        let readings = built_in.readings()?.clone();
        built_in.replace(
            &readings,
            &Arc::new(Table {
                good_quality: self.good_quality.0.clone(),
                ..(*readings).clone()
            }),
        );
        let derived = FORMATS.map(|format| Arc::new(format.table(self.rollup_keyspace())));
        let tables = TableSet {
            derived: derived.into(),
            ..with_defaults(own, built_in)
        };
        let mut catalog = self.catalog(stand_ins, &tables)?;
        catalog.tariffs = tariffs::resolve(document, &file.tariffs)?;
        check_formulas(&catalog).map_err(anyhow::Error::msg)?;
        let known = Known {
            tables: &tables,
            catalog: &catalog,
        };
        let fleet = file.fleet.resolve(document, zones, known)?;
        Ok(Config {
            access: access::resolve(
                document,
                &file.keys,
                file.tokens.as_ref(),
                file.oidc.as_ref(),
                known,
            )?,
            catalog,
            tables,
            fleet,
        })
    }
}

/// A built-in table takes the routes and the name that none of the user's has.
fn with_defaults(mut own: TableSet, built_in: TableSet) -> TableSet {
    for (routed, default) in [
        (&mut own.readings, built_in.readings),
        (&mut own.events, built_in.events),
    ] {
        if let Some(default) = default.filter(|_| routed.is_none()) {
            if own.named.iter().all(|table| table.name != default.name) {
                own.named.push(default.clone());
            }
            *routed = Some(default);
        }
    }
    own.named.sort_by(|a, b| a.name.cmp(&b.name));
    TableSet {
        latest: own.latest.or(built_in.latest),
        ..own
    }
}
