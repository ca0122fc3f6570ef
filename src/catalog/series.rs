//! A series: the key that finds its rows, and the name and labels that people know it by.

use std::sync::Arc;

use super::formula::Formula;
use super::tariff::{Account, Pricing};
use super::units::{Scale, conversion};
use super::{Description, PointKind, label_key};
use crate::answer::error::{Code, Error, Result, quote};
use crate::meter::kind::MeterKind;
use crate::readings::rhythm::Hold;
use crate::table::cell::Key;
use crate::table::key::SeriesKey;

/// The labels of the site and device routes. A table's series has a label for each key column.
pub const SITE: &str = "site";
pub const POINT: &str = "point";
pub const DEVICE: &str = "device";

impl From<SeriesKey> for Vec<Key> {
    fn from(series: SeriesKey) -> Self {
        series.keys
    }
}

/// Names and their values, in the order of the series' key.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Labels(pub Vec<(Arc<str>, String)>);

impl Labels {
    pub fn get(&self, label: &str) -> Option<&str> {
        let (_, value) = self.0.iter().find(|(name, _)| **name == *label)?;
        Some(value)
    }
}

/// A stored point that a formula takes.
#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    pub point: String,
    pub description: Option<Arc<Description>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Nature {
    /// Its formula applies to the values that hold together.
    OfValues,
    /// Its formula applies to each window's use, and gives a use.
    Meter,
    /// Its formula applies to each window's use, and gives something else.
    RatioOfMeters,
}

/// A formula over the stored points of one site.
#[derive(Debug, PartialEq)]
pub struct Computed {
    /// Its inputs are places in `inputs`, whose values are in their own units.
    pub formula: Formula<usize>,
    pub inputs: Vec<Input>,
    pub nature: Nature,
    /// If it is in a unit of temperature, it takes no offset.
    pub is_a_difference: bool,
}

impl Computed {
    /// Whether it has a value at an instant. Over meters, only a plain sum or difference has, of registers or of intervals but not of both.
    pub fn has_readings(&self) -> bool {
        let is_a_register = |input: &Input| {
            input.description.as_ref().is_some_and(
                |known| matches!(known.kind, Some(PointKind::Meter(kind)) if kind.is_register()),
            )
        };
        let are_alike =
            || self.inputs.iter().all(is_a_register) || !self.inputs.iter().any(is_a_register);
        self.nature == Nature::OfValues
            || (self.nature == Nature::Meter && self.formula.is_linear() && are_alike())
    }
}

/// A series as the engine's `select` hands it out.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Series {
    pub key: Arc<SeriesKey>,
    /// What answers call it. It is distinct among the series of one question.
    pub name: String,
    pub labels: Labels,
    /// `None` if the catalog does not know it.
    pub description: Option<Arc<Description>>,
    pub computed: Option<Arc<Computed>>,
}

impl Series {
    /// Takes its readings into its unit.
    pub fn scale(&self) -> Scale {
        self.description
            .as_ref()
            .and_then(|known| known.scale)
            .unwrap_or_default()
    }

    pub fn pricing(&self, account: Account) -> Option<&Pricing> {
        self.description.as_ref()?.pricings[account as usize].as_ref()
    }

    pub fn is_computed_over_meters(&self) -> bool {
        self.computed
            .as_ref()
            .is_some_and(|computed| computed.nature != Nature::OfValues)
    }

    /// The same series, with its description changed.
    pub fn described(&self, change: impl FnOnce(&mut Description)) -> Self {
        let mut description = self.description.clone().unwrap_or_default();
        change(Arc::make_mut(&mut description));
        Self {
            description: Some(description),
            ..self.clone()
        }
    }

    /// What takes its values into another unit. The error names it.
    pub fn conversion_to(&self, unit: &str) -> Result<Scale> {
        let is_a_difference = self
            .computed
            .as_ref()
            .is_some_and(|computed| computed.is_a_difference);
        let own = self
            .unit()
            .ok_or_else(|| "the catalog gives it no unit".to_owned());
        own.and_then(|own| conversion(own, unit, is_a_difference))
            .map_err(|why| {
                Error::new(
                    Code::BadParameter,
                    format!(
                        "{} cannot be put into {}: {why}.",
                        quote(&self.name),
                        quote(unit)
                    ),
                )
            })
    }

    pub fn in_unit(&self, unit: &str) -> Result<Self> {
        let scale = self.conversion_to(unit)?;
        Ok(self.described(|known| {
            known.scale = Some(self.scale().then(scale));
            known.max_rate = known.max_rate.map(|rate| rate * scale.factor);
            known.unit = Some(unit.into());
        }))
    }

    /// The stored points that its formula takes, each under its own name.
    pub fn inputs(&self) -> Vec<Self> {
        let of_site = |Input { point, description }: &Input| Self {
            key: SeriesKey::new(vec![self.key.keys[0].clone(), Key::text(point)]),
            name: format!(
                "{}{point}",
                self.name
                    .strip_suffix(self.key.texts[1].as_str())
                    .unwrap_or_default()
            ),
            description: description.clone(),
            ..Self::default()
        };
        self.computed
            .iter()
            .flat_map(|computed| &computed.inputs)
            .map(of_site)
            .collect()
    }

    /// A part of its key, or a label from the catalog.
    pub fn label(&self, key: &str) -> Option<&str> {
        let from_catalog = || self.description.as_ref()?.label(&label_key(key));
        self.labels.get(key).or_else(from_catalog)
    }

    /// `None` unless the catalog calls it a meter.
    pub fn meter(&self) -> Option<MeterKind> {
        if let Some(computed) = &self.computed {
            return (computed.nature == Nature::Meter).then_some(MeterKind::Net);
        }
        match self.description.as_ref()?.kind? {
            PointKind::Meter(meter) => Some(meter),
            PointKind::Gauge | PointKind::State => None,
        }
    }

    pub fn is_a_state(&self) -> bool {
        self.description
            .as_ref()
            .is_some_and(|known| known.kind == Some(PointKind::State))
    }

    /// In the unit of the stored readings.
    pub fn max_rate(&self) -> Option<f64> {
        Some(self.description.as_ref()?.max_rate? / self.scale().factor)
    }

    /// `longest` bounds any hold but that of a state.
    pub fn hold(&self, longest: i64) -> Hold {
        // A formula says itself where its value ends.
        if self.computed.is_some() {
            return Hold::OfState;
        }
        let known = self.description.as_deref();
        match known.and_then(|known| known.hold) {
            Some(given) => Hold::Given(given.min(longest)),
            None if self.is_a_state() => Hold::OfState,
            None => Hold::Learned(longest),
        }
    }

    pub fn unit(&self) -> Option<&Arc<str>> {
        self.description.as_ref()?.unit.as_ref()
    }
}
