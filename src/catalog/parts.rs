//! How much of other meters' use a meter has, and so whose standing charges it bears.

use super::series::{Nature, Series};
use super::{Catalog, SUBMETER_OF};

/// For a computed meter that only adds, subtracts and scales, how much of each input's use it has.
pub fn shares_of_inputs(series: &Series) -> Option<Vec<(String, f64)>> {
    let computed = series
        .computed
        .as_ref()
        .filter(|computed| computed.nature == Nature::Meter && computed.formula.is_linear())?;
    let inputs = series.inputs();
    let share = |(place, input): (usize, &Series)| {
        let one_unit = series
            .unit()
            .or(inputs[0].unit())
            .and_then(|unit| input.conversion_to(unit).ok())
            .map_or(1.0, |scale| scale.factor.recip());
        let only = Vec::from_iter(
            (0..inputs.len()).map(|other| if other == place { one_unit } else { 0.0 }),
        );
        (
            input.key.texts[1].clone(),
            computed.formula.value(&only) * series.scale().factor,
        )
    };
    Some(inputs.iter().enumerate().map(share).collect())
}

/// How many standing charges a meter bears, of the tariff that its `label` names.
///
/// A part of a meter that is priced as the whole is bears none, since that one's charge must count only once.
pub fn contracts(series: &Series, label: &str, catalog: &Catalog) -> usize {
    let Some(site) = series.key.texts.first() else {
        return 1;
    };
    let tariff = series.label(label);
    if let Some(main) = series.label(SUBMETER_OF) {
        let main = catalog.point(site, catalog.main_meter(site, main));
        return usize::from(main.is_some_and(|main| main.label(label) != tariff));
    }
    let (Some(shares), inputs) = (shares_of_inputs(series), series.inputs()) else {
        return 1;
    };
    // A factor that turns pulses or litres into kWh is no share.
    let is_of_one_quantity = |input: &Series| {
        series
            .unit()
            .is_some_and(|unit| input.conversion_to(unit).is_ok())
    };
    let priced_alike: Vec<(&Series, f64)> = inputs
        .iter()
        .zip(shares.iter().map(|(_, share)| *share))
        .filter(|(input, _)| input.label(label) == tariff && is_of_one_quantity(input))
        .collect();
    if priced_alike.is_empty() {
        return 1;
    }
    let is_a_remainder = shares.iter().any(|(_, share)| *share < -1e-9);
    priced_alike
        .into_iter()
        .filter(|(_, share)| !is_a_remainder && *share > 1.0 - 1e-6)
        .map(|(input, _)| contracts(input, label, catalog))
        .sum()
}
