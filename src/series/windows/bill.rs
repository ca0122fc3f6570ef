//! A meter's use, priced piece by piece.

use super::statistic::Statistic;
use super::totals::{Poolable, of_steps};
use crate::catalog::tariff::Pricing;
use crate::meter::kind::Gaps;
use crate::meter::windows::StepTotals;
use crate::time::TimeRange;
use crate::time::zone::Tz;

/// A window's steps, and what they come to under each `Account`.
#[derive(Clone, Copy, Default)]
pub struct PricedSteps {
    pub steps: StepTotals,
    pub bills: [Bill; 2],
}

#[derive(Clone, Copy, Default)]
pub struct Bill {
    /// It is NaN if some of the use has no price.
    pub of_use: f64,
    pub standing_charge: f64,
}

impl Bill {
    /// The piece lies within one price. `elapsed` is its time that has passed, and `factor` takes its steps into the series' unit.
    pub fn of(
        elapsed: TimeRange,
        steps: &StepTotals,
        pricing: &Pricing,
        (factor, gaps, tz): (f64, Gaps, Tz),
    ) -> Self {
        let amount = of_steps(Statistic::Increase, steps, gaps)
            .map(|amount| amount * factor * pricing.units);
        Self {
            of_use: amount.map_or(0.0, |amount| {
                amount * pricing.tariff.price_at(elapsed.from).unwrap_or(f64::NAN)
            }),
            standing_charge: pricing.tariff.standing_charge(elapsed, tz),
        }
    }
}

impl Poolable for PricedSteps {
    fn extend(&mut self, later: Self) {
        self.steps.extend(later.steps);
        for (own, later) in self.bills.iter_mut().zip(later.bills) {
            own.of_use += later.of_use;
            own.standing_charge += later.standing_charge;
        }
    }
}
