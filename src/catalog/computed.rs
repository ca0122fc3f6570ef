//! Binds a computed point's formula to the stored points of its site.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::formula::{Formula, Operator, Reference};
use super::series::{Computed, Input, Nature};
use super::units::{Scale, conversion, is_kelvin};
use super::{Catalog, Description, PointKind, PointRow};
use crate::answer::error::quote;

const MOST_INPUTS: usize = 1_000;
/// With those of the computed points that it uses, and the members of each sum.
const MOST_TERMS: usize = 5_000;
const MOST_NESTED: usize = 8;

/// The computed points of one site.
pub struct Site<'a> {
    catalog: &'a Catalog,
    name: &'a str,
    pub rows: BTreeMap<String, &'a PointRow>,
    /// Only a sum by label needs them.
    stored: Vec<(&'a str, Arc<Description>)>,
}

/// A formula on its way to being bound.
#[derive(Default)]
struct Binding {
    inputs: Vec<Input>,
    /// The computed points that are being expanded, outermost first.
    path: Vec<String>,
    terms: usize,
}

fn sums(formula: &Formula<Reference>) -> bool {
    match formula {
        Formula::Input(reference) => matches!(reference, Reference::Labelled(..)),
        Formula::Apply(_, operands) => operands.iter().any(sums),
        Formula::Number(_) | Formula::Scaled(..) => false,
    }
}

impl<'a> Site<'a> {
    pub fn new(catalog: &'a Catalog, name: &'a str) -> Self {
        Self {
            catalog,
            name,
            rows: catalog.computed_at(name),
            stored: Vec::new(),
        }
    }

    pub fn needs_its_points(&self) -> bool {
        self.rows
            .values()
            .filter_map(|row| row.formula.as_ref())
            .any(sums)
    }

    pub fn with_points(mut self, stored: impl Iterator<Item = &'a str>) -> Self {
        if self.needs_its_points() {
            // One that the catalog names counts even if it has no latest value, so that it is never taken for zero.
            let named = self
                .catalog
                .named_points_at(self.name)
                .iter()
                .map(String::as_str);
            let stored = BTreeSet::from_iter(stored.chain(named))
                .into_iter()
                .filter(|point| !self.rows.contains_key(*point));
            self.stored = stored
                .filter_map(|point| Some((point, self.catalog.point(self.name, point)?)))
                .collect();
        }
        self
    }

    /// The error is the cause, in words.
    pub fn bind(&self, point: &str) -> Result<Computed, String> {
        let mut binding = Binding::default();
        let formula = self.expand(point, &mut binding)?;
        let inputs = binding.inputs;
        let is_a_meter = |input: &Input| {
            input
                .description
                .as_ref()
                .is_some_and(|known| matches!(known.kind, Some(PointKind::Meter(_))))
        };
        let nature = match (
            inputs.iter().find(|input| is_a_meter(input)),
            inputs.iter().find(|input| !is_a_meter(input)),
        ) {
            (Some(meter), Some(other)) => {
                return Err(format!(
                    "it mixes the meter {} with {}, to which the catalog gives no meter's kind",
                    quote(&meter.point),
                    quote(&other.point)
                ));
            }
            (None, _) => Nature::OfValues,
            _ if formula.degree() == Some(1) => Nature::Meter,
            _ => Nature::RatioOfMeters,
        };
        let is_a_difference = self.is_a_difference(point, &formula, inputs.len());
        Ok(Computed {
            formula,
            inputs,
            nature,
            is_a_difference,
        })
    }

    /// Whether it subtracts, and either is in kelvins or stays the same when all of its inputs rise alike.
    fn is_a_difference(&self, point: &str, formula: &Formula<usize>, inputs: usize) -> bool {
        let at = |level: f64| {
            formula.value(&Vec::from_iter(
                (0..inputs).map(|place| level + place as f64),
            ))
        };
        self.is_in_kelvins_and_subtracts(point)
            || (formula.subtracts() && (at(1_000.0) - at(0.0)).abs() < 1e-6)
    }

    fn is_in_kelvins_and_subtracts(&self, point: &str) -> bool {
        self.rows[point]
            .formula
            .as_ref()
            .is_some_and(Formula::subtracts)
            && self.unit_of(point).is_some_and(|unit| is_kelvin(&unit))
    }

    fn unit_of(&self, point: &str) -> Option<Arc<str>> {
        self.catalog.point(self.name, point)?.unit.clone()
    }

    /// A point's value in its own unit.
    fn expand(&self, point: &str, binding: &mut Binding) -> Result<Formula<usize>, String> {
        binding.terms += 1;
        if binding.terms > MOST_TERMS
            || binding.inputs.len() > MOST_INPUTS
            || binding.path.len() > MOST_NESTED
        {
            return Err(format!(
                "it may have {MOST_INPUTS} inputs and {MOST_TERMS} terms, through {MOST_NESTED} levels of computed points"
            ));
        }
        let Some(written) = self.rows.get(point).and_then(|row| row.formula.as_ref()) else {
            let place = binding
                .inputs
                .iter()
                .position(|input| input.point == point)
                .unwrap_or_else(|| {
                    binding.inputs.push(Input {
                        point: point.to_owned(),
                        description: self.catalog.point(self.name, point),
                    });
                    binding.inputs.len() - 1
                });
            return Ok(Formula::Input(place));
        };
        let is_a_cycle = binding.path.iter().any(|outer| outer == point);
        binding.path.push(point.to_owned());
        if is_a_cycle {
            return Err(format!(
                "it goes round in a cycle: {}",
                binding.path.join(" uses ")
            ));
        }
        // A difference in kelvins is taken of degrees Celsius, so that a number in it may be a temperature.
        let own = if self.is_in_kelvins_and_subtracts(point) {
            Some("°C".into())
        } else if written.subtracts() {
            self.unit_of(point)
                .map(|unit| unit.trim_start_matches('Δ').into())
        } else {
            self.unit_of(point)
        };
        if let Some((own, of_inputs)) = own.as_ref().zip(self.plain_unit(written)) {
            conversion(&of_inputs, own, true)
                .map_err(|why| format!("its inputs cannot be put into {}: {why}", quote(own)))?;
        }
        let formula = self.bind_node(written, &mut Vec::from_iter(own), binding)?;
        binding.path.pop();
        Ok(formula)
    }

    /// `units` has the point's own, and then the first that is met of each other quantity.
    fn bind_node(
        &self,
        node: &Formula<Reference>,
        units: &mut Vec<Arc<str>>,
        binding: &mut Binding,
    ) -> Result<Formula<usize>, String> {
        binding.terms += 1;
        Ok(match node {
            Formula::Number(number) => Formula::Number(*number),
            Formula::Scaled(inner, scale) => {
                Formula::Scaled(Box::new(self.bind_node(inner, units, binding)?), *scale)
            }
            Formula::Input(Reference::Point(point)) => self.converted(point, units, binding)?.0,
            Formula::Input(Reference::Labelled(key, value)) => {
                let members =
                    self.members(key, value, binding.path.last().map_or("", String::as_str));
                let members: Vec<_> = members
                    .into_iter()
                    .map(|point| self.converted(point, units, binding))
                    .collect::<Result<_, _>>()?;
                check_alike(members.iter().map(|(_, unit)| unit.clone()))?;
                Formula::Apply(
                    Operator::Add,
                    members.into_iter().map(|(member, _)| member).collect(),
                )
            }
            Formula::Apply(operator, operands) => {
                let bound = operands
                    .iter()
                    .map(|operand| self.bind_node(operand, units, binding))
                    .collect::<Result<_, _>>()?;
                if matches!(operator, Operator::Add | Operator::Subtract) {
                    check_alike(operands.iter().map(|operand| self.plain_unit(operand)))?;
                }
                Formula::Apply(*operator, bound)
            }
        })
    }

    /// The unit of a point, or of a sum or a difference of points.
    fn plain_unit(&self, node: &Formula<Reference>) -> Option<Arc<str>> {
        match node {
            Formula::Input(Reference::Point(point)) => self.unit_of(point),
            Formula::Input(Reference::Labelled(key, value)) => self
                .members(key, value, "")
                .into_iter()
                .find_map(|point| self.unit_of(point)),
            Formula::Apply(Operator::Add | Operator::Subtract, operands) => operands
                .iter()
                .rev()
                .find_map(|operand| self.plain_unit(operand)),
            _ => None,
        }
    }

    /// A computed point is among them only if its own row has the label, since globs reach further than is meant.
    fn members(&self, key: &str, value: &str, outer: &str) -> Vec<&str> {
        let value = value.to_lowercase();
        let is_the_value = |own: &str| own.to_lowercase() == value;
        let stored = self
            .stored
            .iter()
            .filter(|(_, known)| known.label(key).is_some_and(is_the_value))
            .map(|&(point, _)| point);
        let computed = self.rows.iter().filter(|(point, row)| {
            *point != outer
                && row
                    .description
                    .labels
                    .get(key)
                    .is_some_and(|own| is_the_value(own))
        });
        stored
            .chain(computed.map(|(point, _)| point.as_str()))
            .collect()
    }

    fn converted(
        &self,
        point: &str,
        units: &mut Vec<Arc<str>>,
        binding: &mut Binding,
    ) -> Result<(Formula<usize>, Option<Arc<str>>), String> {
        let formula = self.expand(point, binding)?;
        let Some(own) = self.unit_of(point) else {
            return Ok((formula, None));
        };
        let is_a_difference = self.rows.contains_key(point)
            && self.is_a_difference(point, &formula, binding.inputs.len());
        let scale = units
            .iter()
            .find_map(|unit| conversion(&own, unit, is_a_difference).ok());
        units.extend(scale.is_none().then(|| own.clone()));
        let scale = scale.filter(|scale: &Scale| !scale.changes_nothing());
        Ok((
            match scale {
                Some(scale) => Formula::Scaled(Box::new(formula), scale),
                None => formula,
            },
            Some(own),
        ))
    }
}

/// Refuses to add what is in units that cannot be converted.
fn check_alike(units: impl Iterator<Item = Option<Arc<str>>>) -> Result<(), String> {
    let mut known = units.flatten();
    let Some(first) = known.next() else {
        return Ok(());
    };
    known.try_for_each(|other| {
        conversion(&other, &first, true).map(drop).map_err(|why| {
            format!(
                "it adds or subtracts {} and {}, but {why}",
                quote(&first),
                quote(&other)
            )
        })
    })
}

/// Finds the faults that show without the cluster. A glob of sites is tried as if it were a site's name.
pub fn check_formulas(catalog: &Catalog) -> Result<(), String> {
    let rows = catalog.computed_rows();
    let sites: BTreeSet<String> = rows.map(|row| row.site.to_string()).collect();
    for name in &sites {
        let site = Site::new(catalog, name);
        for (point, row) in &site.rows {
            site.bind(point)
                .map_err(|why| format!("{}: computed_as: {why}", row.origin))?;
        }
    }
    Ok(())
}
