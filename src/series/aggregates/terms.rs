//! Gives each series of a question its unit and its tariffs.

use super::question::AggregatesQuestion;
use super::submeters::shares_of_inputs;
use crate::answer::error::{Code, Error, Result, quote};
use crate::catalog::series::Series;
use crate::catalog::tariff::{Account, Pricing};
use crate::catalog::units::{per_hour, times_hours};
use crate::catalog::{Catalog, SUBMETER_OF};
use crate::engine::read::slice::Slice;
use crate::series::windows::statistic::Statistic;

pub fn with_terms(
    mut slice: Slice,
    question: &AggregatesQuestion,
    catalog: &Catalog,
) -> Result<Slice> {
    let statistics = question.first_statistics();
    if let Some(unit) = &question.unit {
        slice = slice.try_map_series(|series| in_unit(series, unit, &statistics))?;
    }
    for account in statistics
        .iter()
        .filter_map(|statistic| statistic.account())
    {
        slice = slice.try_map_series(|series| {
            let pricing = pricing(series, account, catalog)?;
            Ok(series.described(|known| known.pricings[account as usize] = Some(pricing)))
        })?;
    }
    Ok(slice)
}

/// The unit may also be that of the answer, as `kWh` is for the integral of watts.
fn in_unit(series: &Series, unit: &str, statistics: &[Statistic]) -> Result<Series> {
    let of_readings = if statistics.contains(&Statistic::Integral) {
        Some(per_hour(unit))
    } else {
        statistics
            .contains(&Statistic::Rate)
            .then(|| times_hours(unit))
    };
    series.in_unit(unit).or_else(|refusal| {
        of_readings
            .and_then(|unit| series.in_unit(&unit).ok())
            .ok_or(refusal)
    })
}

fn pricing(series: &Series, account: Account, catalog: &Catalog) -> Result<Pricing> {
    let refuse = |why: String| {
        Error::new(
            Code::BadParameter,
            format!("{} cannot be priced: {why}.", quote(&series.name)),
        )
        .for_reason("no_tariff")
    };
    let label = account.label();
    let name = series
        .label(label)
        .ok_or_else(|| refuse(format!("the catalog gives it no {label}")))?;
    let tariff = catalog.tariffs.get(name).ok_or_else(|| {
        refuse(format!(
            "its {label}, {}, is not among the config's [[tariffs]]",
            quote(name)
        ))
    })?;
    Ok(Pricing {
        units: series.conversion_to(&tariff.per)?.factor,
        tariff: tariff.clone(),
        bears_standing_charge: has_own_contract(series, label, catalog),
    })
}

/// A part of a meter that is priced as the whole is shares that one's standing charge, which must count only once.
fn has_own_contract(series: &Series, label: &str, catalog: &Catalog) -> bool {
    let Some(site) = series.key.texts.first() else {
        return true;
    };
    let tariff = series.label(label);
    if let Some(main) = series.label(SUBMETER_OF) {
        let main = catalog.point(site, catalog.main_meter(main));
        return main.is_some_and(|main| main.label(label) != tariff);
    }
    let (Some(shares), inputs) = (shares_of_inputs(series), series.inputs()) else {
        return true;
    };
    // A factor that turns pulses or litres into kWh is no share.
    let is_of_one_quantity = |input: &Series| {
        series
            .unit()
            .is_some_and(|unit| input.conversion_to(unit).is_ok())
    };
    let priced_alike = inputs
        .iter()
        .zip(&shares)
        .filter(|(input, _)| input.label(label) == tariff && is_of_one_quantity(input));
    let has_a_whole_contract = |(input, (_, share)): (&Series, &(String, f64))| {
        *share > 1.0 - 1e-6 && has_own_contract(input, label, catalog)
    };
    let takes_some_off = shares.iter().any(|(_, share)| *share < -1e-9);
    priced_alike.clone().next().is_none()
        || (!takes_some_off && priced_alike.clone().any(has_a_whole_contract))
}
