//! What the user's catalog files say about points and vehicles.

pub mod computed;
mod description;
pub mod formula;
mod index;
pub mod parts;
pub mod spellings;
pub mod tariff;
pub mod units;

pub use self::description::{Description, Labels, PointKind, SUBMETER_OF, label_key};
use self::formula::{Formula, Reference};
use self::spellings::Spellings;
use self::tariff::Tariff;

pub mod known;
pub mod series;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use self::index::RowIndex;
use wildmatch::WildMatch;

pub struct PointRow {
    /// The file and the line, for messages.
    pub origin: String,
    pub site: WildMatch,
    pub point: WildMatch,
    /// With one, `point` is a plain name.
    pub formula: Option<Formula<Reference>>,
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
    /// The places of the rows that have a formula.
    computed_rows: Vec<usize>,
    /// The points that rows without a glob name, by site. Only formulas need them.
    named_points: HashMap<String, Vec<String>>,
    /// Of the rows' points. Only a catalog with submeters needs them.
    spellings: Spellings,
    pub tariffs: BTreeMap<String, Arc<Tariff>>,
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
        catalog.computed_rows = (0..point_rows.len())
            .filter(|&row| point_rows[row].formula.is_some())
            .collect();
        for row in point_rows
            .iter()
            .filter(|_| !catalog.computed_rows.is_empty())
        {
            let [site, point] = [&row.site, &row.point].map(ToString::to_string);
            if !point.contains(['*', '?']) {
                catalog.named_points.entry(site).or_default().push(point);
            }
        }
        let is_a_submeter = |row: &PointRow| row.description.label(SUBMETER_OF).is_some();
        if point_rows.iter().any(is_a_submeter) {
            catalog.spellings = Spellings::of(point_rows.iter().map(|row| row.point.to_string()));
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
        // A glob's multiplier is meant for the stored points, which a formula takes multiplied.
        if merged.is_computed {
            Arc::make_mut(&mut merged).scale = None;
        }
        Some(merged)
    }

    /// The point that a value of `submeter_of` names, in any letter case.
    pub fn main_meter<'a>(&'a self, site: &str, named: &'a str) -> &'a str {
        self.spellings.proper(named, |name| {
            let rows = self.rows_about(site, name).into_iter();
            rows.map(|row| self.point_rows[row].point.to_string())
                .any(|spelled| spelled == name)
        })
    }

    /// The rows that make a site's computed points, by their names.
    pub fn computed_at(&self, site: &str) -> BTreeMap<String, &PointRow> {
        self.computed_rows()
            .filter(|row| row.site.matches(site))
            .map(|row| (row.point.to_string(), row))
            .collect()
    }

    pub fn computed_rows(&self) -> impl Iterator<Item = &PointRow> {
        self.computed_rows.iter().map(|&row| &self.point_rows[row])
    }

    pub fn named_points_at(&self, site: &str) -> &[String] {
        self.named_points.get(site).map_or(&[], Vec::as_slice)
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
