//! Gives each series of a question its unit and its tariffs.

use super::question::AggregatesQuestion;
use crate::answer::error::{Code, Error, Result, quote};
use crate::catalog::Catalog;
use crate::catalog::parts::contracts;
use crate::catalog::series::Series;
use crate::catalog::tariff::{Account, Pricing};
use crate::catalog::units::{per_hour, times_hours};
use crate::engine::read::slice::Slice;
use crate::engine::request::Request;
use crate::series::notes::COST_OF_USE_ALONE;
use crate::series::windows::statistic::Statistic;

pub fn with_terms(
    mut slice: Slice,
    question: &AggregatesQuestion,
    request: &Request,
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
            let mut pricing = pricing(series, account, &request.catalog)?;
            // No hour causes a standing charge, so the cost of some hours is that of their use.
            if question.stages.schedule.is_some()
                && pricing.contracts > 0
                && pricing.tariff.has_standing_charge()
            {
                pricing.contracts = 0;
                request.reader.findings.note(COST_OF_USE_ALONE);
            }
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
        contracts: contracts(series, label, catalog),
    })
}
