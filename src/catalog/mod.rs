//! What the user's catalog files say about points and vehicles.

mod index;
pub mod known;
pub mod series;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use self::index::RowIndex;
use wildmatch::WildMatch;

use crate::meter::kind::MeterKind;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PointKind {
    Meter(MeterKind),
    Gauge,
    State,
}

impl PointKind {
    pub fn all() -> impl Iterator<Item = Self> {
        let meters = <MeterKind as strum::VariantArray>::VARIANTS
            .iter()
            .copied()
            .map(Self::Meter);
        meters.chain([Self::Gauge, Self::State])
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Meter(meter) => meter.into(),
            Self::Gauge => "gauge",
            Self::State => "state",
        }
    }
}

/// What is known of one point or vehicle.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Description {
    /// A point's title, or a vehicle's name.
    pub title: Option<Arc<str>>,
    pub unit: Option<Arc<str>>,
    pub kind: Option<PointKind>,
    /// How long a reading holds, in milliseconds.
    pub hold: Option<i64>,
    /// The most that a meter can use in an hour.
    pub max_rate: Option<f64>,
    pub metric: Option<Arc<str>>,
    pub labels: Labels,
}

pub type Labels = BTreeMap<Arc<str>, Arc<str>>;

impl Description {
    /// Takes whatever a later row fills in.
    pub fn overlay(&mut self, later: &Self) {
        self.title = later.title.clone().or(self.title.take());
        self.unit = later.unit.clone().or(self.unit.take());
        self.kind = later.kind.or(self.kind);
        self.hold = later.hold.or(self.hold);
        self.max_rate = later.max_rate.or(self.max_rate);
        self.metric = later.metric.clone().or(self.metric.take());
        self.labels.extend(later.labels.clone());
    }

    /// The unit and the kind count as labels. `key` is spelled as `label_key` does.
    pub fn label(&self, key: &str) -> Option<&str> {
        match key {
            "unit" if self.unit.is_some() => self.unit.as_deref(),
            "kind" if self.kind.is_some() => self.kind.map(PointKind::name),
            _ => self.labels.get(key).map(|value| &**value),
        }
    }
}

/// A label's key, however a heading or a request spells it: `Cost Centre` is `cost_centre`.
pub fn label_key(text: &str) -> String {
    let words: Vec<&str> = text.split_whitespace().collect();
    words.join("_").to_lowercase()
}

pub struct PointRow {
    /// The file and the line, for messages.
    pub origin: String,
    pub site: WildMatch,
    pub point: WildMatch,
    pub description: Arc<Description>,
}

#[derive(Clone, Default)]
pub struct Vehicle {
    pub origin: String,
    pub description: Arc<Description>,
    /// Such as `2026-10-27`.
    pub serviced_on: Option<String>,
    pub service_every_km: Option<f64>,
    pub service_every_engine_h: Option<f64>,
}

#[derive(Default)]
pub struct Catalog {
    point_rows: Vec<PointRow>,
    index: RowIndex,
    /// By id, as the events table spells it.
    pub vehicles: BTreeMap<String, Vehicle>,
    ids_by_name: HashMap<Arc<str>, String>,
}

impl Catalog {
    pub fn new(point_rows: Vec<PointRow>, vehicles: BTreeMap<String, Vehicle>) -> Self {
        let globs = point_rows
            .iter()
            .map(|row| [&row.site, &row.point].map(ToString::to_string));
        let mut catalog = Self {
            index: RowIndex::new(globs.collect()),
            ..Self::default()
        };
        for (id, vehicle) in &vehicles {
            let name = vehicle.description.title.clone();
            catalog
                .ids_by_name
                .extend(name.map(|name| (name, id.clone())));
        }
        Self {
            point_rows,
            vehicles,
            ..catalog
        }
    }

    pub fn point_rows(&self) -> &[PointRow] {
        &self.point_rows
    }

    /// The indices of the rows that are about a point, in the file's order.
    pub fn rows_about(&self, site: &str, point: &str) -> Vec<usize> {
        let mut rows = self.index.candidates(site, point);
        rows.retain(|&index| {
            let row = &self.point_rows[index];
            row.point.matches(point) && row.site.matches(site)
        });
        rows
    }

    /// `None` if no row is about the point.
    pub fn point(&self, site: &str, point: &str) -> Option<Arc<Description>> {
        if self.point_rows.is_empty() {
            return None;
        }
        let rows = self.rows_about(site, point);
        let mut descriptions = rows
            .iter()
            .map(|&index| &self.point_rows[index].description);
        let mut merged = descriptions.next()?.clone();
        descriptions.for_each(|later| Arc::make_mut(&mut merged).overlay(later));
        Some(merged)
    }

    pub fn vehicle(&self, id: &str) -> Option<Arc<Description>> {
        Some(self.vehicles.get(id)?.description.clone())
    }

    /// The id of the vehicle with this name. Any other text is returned as it is.
    pub fn device_id<'a>(&'a self, name_or_id: &'a str) -> &'a str {
        self.ids_by_name
            .get(name_or_id)
            .map_or(name_or_id, String::as_str)
    }
}
