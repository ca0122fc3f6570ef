//! Refuses a sum that would count some use twice.

use std::collections::HashMap;
use std::sync::Arc;

use crate::answer::error::{Code, Error, Result, quote};
use crate::catalog::series::{Nature, POINT, SITE, Series};
use crate::catalog::{Catalog, SUBMETER_OF};

/// It also ends a chain that goes round in a circle.
const MOST_LEVELS: usize = 20;

pub fn check_no_part_is_counted_twice(members: &[&Arc<Series>], catalog: &Catalog) -> Result<()> {
    if members
        .iter()
        .all(|series| series.computed.is_none() && series.label(SUBMETER_OF).is_none())
    {
        return Ok(());
    }
    let mut sites: HashMap<&str, HashMap<&str, &Series>> = HashMap::new();
    for series in members {
        if let Some((site, point)) = series.labels.get(SITE).zip(series.labels.get(POINT)) {
            sites.entry(site).or_default().insert(point, series);
        }
    }
    for (site, points) in &sites {
        let computed = Vec::from_iter(
            points
                .values()
                .map(|series| (*series, shares_of_inputs(series)))
                .filter(|(_, shares)| !shares.is_empty()),
        );
        for (&point, series) in points {
            let parent_of = |point: &String| {
                Some(catalog.point(site, point)?.label(SUBMETER_OF)?.to_owned())
                    .filter(|parent| parent != point)
            };
            let lineage = Vec::from_iter(
                std::iter::successors(Some(point.to_owned()), parent_of).take(MOST_LEVELS),
            );
            let whole = lineage[1..]
                .iter()
                .find_map(|parent| points.get(parent.as_str()).copied());
            // A remainder adds a main meter and takes its submeters off, so it has none of their use.
            let has_its_use = |shares: &HashMap<String, f64>| {
                series.computed.is_none()
                    && lineage
                        .iter()
                        .filter_map(|meter| shares.get(meter))
                        .sum::<f64>()
                        > 1e-9
            };
            if let Some(other) =
                whole.or_else(|| Some(computed.iter().find(|(_, shares)| has_its_use(shares))?.0))
            {
                let (one, other) = (quote(&series.name), quote(&other.name));
                return Err(Error::new(
                    Code::BadParameter,
                    format!(
                        "{one} and {other} measure some of the same use, which their sum would count twice. Choose only main meters with label.{SUBMETER_OF}=, or part them with by=."
                    ),
                ));
            }
        }
    }
    Ok(())
}

/// For a computed meter, how much of each input's use it has.
fn shares_of_inputs(series: &Series) -> HashMap<String, f64> {
    let Some(computed) = series
        .computed
        .as_ref()
        .filter(|computed| computed.nature == Nature::Meter && computed.formula.is_linear())
    else {
        return HashMap::new();
    };
    let inputs = series.inputs();
    let share = |(place, input): (usize, &Series)| {
        let one_unit = inputs[0]
            .unit()
            .and_then(|unit| input.conversion_to(unit).ok())
            .map_or(1.0, |scale| scale.factor.recip());
        let only = Vec::from_iter(
            (0..inputs.len()).map(|other| if other == place { one_unit } else { 0.0 }),
        );
        (input.key.texts[1].clone(), computed.formula.value(&only))
    };
    inputs.iter().enumerate().map(share).collect()
}
