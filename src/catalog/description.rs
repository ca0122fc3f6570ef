//! What the catalog says of one point or vehicle.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::tariff::Pricing;
use super::units::Scale;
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
    /// Takes the stored readings into `unit`.
    pub scale: Option<Scale>,
    /// Whether it is made by a formula.
    pub is_computed: bool,
    /// Only for a question that asks for them: by `Account`.
    pub pricings: [Option<Pricing>; 2],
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
        self.scale = later.scale.or(self.scale);
        self.is_computed |= later.is_computed;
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

/// The label that names the meter of which a submeter is a part.
pub const SUBMETER_OF: &str = "submeter_of";
