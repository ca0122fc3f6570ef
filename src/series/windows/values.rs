//! The totals of one line's pieces, through the time filter and the fold, to its columns.

use super::bill::{Bill, PricedSteps};
use super::fold::Fold;
use super::reduction::{Fill, Reduction};
use super::statistic::{Statistic, order_for};
use super::time_filter::TimeFilter;
use super::totals::{Poolable, ReadingTotals, of_readings, of_steps, scaled};
use crate::catalog::series::Series;
use crate::catalog::tariff::{Account, Pricing};
use crate::catalog::units::Scale;
use crate::engine::line::Figures;
use crate::meter::windows::StepTotals;
use crate::readings::basis::Basis;
use crate::readings::status::Status;
use crate::readings::summary::Summary;
use crate::table::cell::CqlType;
use crate::time::{HOUR, TimeRange};

/// A window's start and, unless none of its time counts, its totals.
type Window<T> = (i64, Option<T>);

struct Pooling<T> {
    filter: TimeFilter<T>,
    fold: Option<Fold<T>>,
}

impl<T: Poolable> Pooling<T> {
    fn new(reduction: &Reduction) -> Self {
        Self {
            filter: TimeFilter::new(reduction.pieces.clone()),
            fold: reduction
                .fold
                .map(|cycle| Fold::new(cycle, reduction.pieces.grid)),
        }
    }

    /// Returns a window, if the piece completes one and no fold takes it.
    fn add(&mut self, piece: TimeRange, totals: T) -> Option<Window<T>> {
        let (start, totals) = self.filter.add(piece, totals)?;
        let Some(fold) = &mut self.fold else {
            return Some((start, totals));
        };
        fold.add(start, totals);
        None
    }

    fn take_slots(&mut self) -> impl Iterator<Item = Window<T>> + use<T> {
        self.fold.take().into_iter().flat_map(Fold::finish)
    }
}

pub struct ValueWriter {
    reduction: Reduction,
    now: i64,
    readings: Pooling<ReadingTotals>,
    steps: Pooling<PricedSteps>,
    scale: Scale,
    pricings: [Option<Pricing>; 2],
    /// Whether some use lies before its tariff begins.
    pub lacks_a_price: bool,
    /// The last window that had readings, unless one since could not be read.
    filler: Option<Summary>,
    /// For `rejected`, each window's readings of bad quality, until its steps come.
    bad_counts: Vec<i64>,
    /// The columns of steps may be shorter than the rest, since their windows finish later.
    finished: Figures,
}

impl ValueWriter {
    pub fn new(reduction: &Reduction, readings: CqlType, now: i64, series: &Series) -> Self {
        Self {
            scale: series.scale(),
            pricings: [Account::Cost, Account::Carbon]
                .map(|account| series.pricing(account).cloned()),
            lacks_a_price: false,
            reduction: reduction.clone(),
            now,
            bad_counts: Vec::new(),
            readings: Pooling::new(reduction),
            steps: Pooling::new(reduction),
            filler: None,
            finished: Figures::empty(
                reduction
                    .statistics
                    .iter()
                    .map(|statistic| statistic.kind(readings)),
            ),
        }
    }

    pub fn add_readings(&mut self, piece: TimeRange, totals: ReadingTotals) {
        if let Some(window) = self.readings.add(piece, totals) {
            self.write_readings(window);
        }
    }

    pub fn add_steps(&mut self, piece: TimeRange, steps: StepTotals) {
        let terms = (
            self.scale.factor,
            self.reduction.gaps,
            self.reduction.pieces.grid.tz,
        );
        let elapsed = TimeRange::new(piece.from, piece.to.min(self.now).max(piece.from));
        let bill = |pricing: &Pricing| Bill::of(elapsed, &steps, pricing, terms);
        let bills = self
            .pricings
            .each_ref()
            .map(|pricing| pricing.as_ref().map(bill).unwrap_or_default());
        if let Some(window) = self.steps.add(piece, PricedSteps { steps, bills }) {
            self.write_steps(window);
        }
    }

    /// Call it once every piece has been added.
    pub fn finish(&mut self) {
        self.readings
            .take_slots()
            .for_each(|slot| self.write_readings(slot));
        self.steps
            .take_slots()
            .for_each(|slot| self.write_steps(slot));
    }

    /// How many windows have all of their statistics, and have not been taken.
    pub fn finished_count(&self) -> usize {
        let lengths = self
            .finished
            .columns
            .iter()
            .map(|column| column.values.len());
        lengths.fold(self.finished.times.len(), usize::min)
    }

    pub fn take_finished(&mut self, count: usize) -> Figures {
        self.finished.take_first(count)
    }

    fn write_readings(&mut self, (start, totals): Window<ReadingTotals>) {
        let counts = totals.is_some();
        let mut totals = totals.unwrap_or_default();
        order_for(&self.reduction.statistics, &mut totals.values);
        let own = Some(totals.summary).filter(|own| own.count > 0 && !totals.lacks_readings);
        if own.is_some() || totals.lacks_readings {
            self.filler = own;
        }
        let shown = match self.reduction.fill {
            Fill::Previous if counts && start <= self.now => self.filler,
            _ => own,
        };
        self.finished.times.push(start);
        let reduction = &self.reduction;
        for (&statistic, column) in reduction.statistics.iter().zip(&mut self.finished.columns) {
            if reduction.basis(statistic) == Basis::Steps {
                self.bad_counts
                    .extend((statistic == Statistic::Rejected).then_some(totals.bad_count));
                continue;
            }
            let value = of_readings(statistic, &totals, shown.as_ref())
                .filter(|_| statistic != Statistic::Sum || !reduction.rules.has_no_sum);
            let times = || {
                if statistic == Statistic::Sum {
                    totals.summary.count as f64
                } else {
                    totals.held.millis as f64 / HOUR as f64
                }
            };
            column.values.push(value.map_or(f64::NAN, |value| {
                scaled(statistic, value, self.scale, times)
            }));
            let covered = match statistic {
                Statistic::Integral => totals.held.millis,
                Statistic::Sum => totals.reported_millis,
                Statistic::TimeMean if reduction.is_first_of_two => totals.held.millis,
                _ => continue,
            };
            let worth = totals
                .status
                .max(Status::of_coverage(covered, totals.wanted_millis));
            column.status.push(if counts && value.is_none() {
                Status::Partial
            } else {
                worth
            });
        }
    }

    fn write_steps(&mut self, (_, priced): Window<PricedSteps>) {
        let reduction = &self.reduction;
        let totals = priced.map(|priced| priced.steps);
        for (&statistic, column) in reduction.statistics.iter().zip(&mut self.finished.columns) {
            if reduction.basis(statistic) != Basis::Steps {
                continue;
            }
            let of_steps = |statistic: Statistic| of_steps(statistic, &totals?, reduction.gaps);
            let value = match statistic.account().zip(priced) {
                None => {
                    of_steps(statistic).map(|value| scaled(statistic, value, self.scale, || 0.0))
                }
                Some((account, priced)) if statistic == Statistic::StandingCharge(account) => {
                    Some(priced.bills[account as usize].standing_charge)
                }
                Some((account, priced)) => {
                    let (bill, pricing) = (
                        priced.bills[account as usize],
                        self.pricings[account as usize].as_ref(),
                    );
                    self.lacks_a_price |= bill.of_use.is_nan();
                    let contracts = pricing.map_or(0, |pricing| pricing.contracts);
                    let standing_charge = bill.standing_charge * contracts as f64;
                    of_steps(Statistic::Increase)
                        .and(Some(bill.of_use + standing_charge))
                        .filter(|total| !total.is_nan())
                }
            };
            if statistic == Statistic::Rejected {
                let bad_count = self
                    .bad_counts
                    .get(column.values.len())
                    .copied()
                    .unwrap_or(0);
                column.values.push(value.unwrap_or(0.0) + bad_count as f64);
                continue;
            }
            column.values.push(value.unwrap_or(f64::NAN));
            if statistic.is_a_total() || reduction.is_first_of_two {
                column
                    .status
                    .push(totals.map_or(Status::Measured, |totals| {
                        value.map_or(Status::Partial, |_| totals.worth())
                    }));
            }
        }
    }
}
