//! What use costs, in money or in carbon.

use std::sync::Arc;

use crate::time::period::Period;
use crate::time::schedule::{Cuts, Schedule};
use crate::time::zone::Tz;
use crate::time::{DAY, TimeRange};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Account {
    Cost,
    Carbon,
}

impl Account {
    /// The label of the catalog that names a point's tariff.
    pub fn label(self) -> &'static str {
        match self {
            Self::Cost => "tariff",
            Self::Carbon => "carbon",
        }
    }
}

/// The prices from some time on.
#[derive(Debug)]
pub struct Prices {
    pub from: i64,
    /// Without one, the days of a standing charge are the request's.
    pub tz: Option<Tz>,
    pub price: f64,
    pub daily: f64,
    /// They do not overlap.
    pub bands: Vec<(Schedule, f64)>,
}

#[derive(Debug)]
pub struct Tariff {
    /// It tells the tariffs of one config apart.
    pub place: usize,
    pub currency: Arc<str>,
    /// The unit that all of its prices are for.
    pub per: String,
    /// Oldest first.
    pub history: Vec<Prices>,
}

impl PartialEq for Tariff {
    fn eq(&self, other: &Self) -> bool {
        self.place == other.place
    }
}

impl Tariff {
    fn begun_by(&self, time: i64) -> usize {
        self.history.partition_point(|prices| prices.from <= time)
    }

    fn prices_at(&self, time: i64) -> Option<&Prices> {
        self.history[..self.begun_by(time)].last()
    }

    /// `None` before its first entry.
    pub fn price_at(&self, time: i64) -> Option<f64> {
        let prices = self.prices_at(time)?;
        let band = prices
            .bands
            .iter()
            .find(|(times, _)| times.counts(time, prices.tz.unwrap_or(Tz::UTC)));
        Some(band.map_or(prices.price, |&(_, price)| price))
    }

    /// For a range within one entry. A day of 23 or 25 hours is one day.
    pub fn standing_charge(&self, range: TimeRange, usual_tz: Tz) -> f64 {
        let Some(prices) = self
            .prices_at(range.from)
            .filter(|prices| prices.daily != 0.0 && !range.is_empty())
        else {
            return 0.0;
        };
        let tz = prices.tz.unwrap_or(usual_tz);
        let in_days = |time: i64| {
            let (start, end) = (Period::DAY.floor(time, tz), Period::DAY.next(time, tz));
            (start, (time - start) as f64 / (end - start) as f64)
        };
        let ((first, before), (last, after)) = (in_days(range.from), in_days(range.to));
        prices.daily * (((last - first) as f64 / DAY as f64).round() + after - before)
    }

    pub fn has_standing_charge(&self) -> bool {
        self.history.iter().any(|prices| prices.daily != 0.0)
    }

    pub fn is_flat(&self) -> bool {
        matches!(&self.history[..], [only] if only.bands.is_empty() && only.from == i64::MIN)
    }
}

impl Cuts for Tariff {
    fn next_cut(&self, time: i64, until: i64) -> i64 {
        let until = self
            .history
            .get(self.begun_by(time))
            .map_or(until, |next| next.from.min(until));
        let Some(prices) = self.prices_at(time) else {
            return until;
        };
        prices.bands.iter().fold(until, |until, (times, _)| {
            times.next_edge(time, until, prices.tz.unwrap_or(Tz::UTC))
        })
    }

    fn about_count_a_week(&self) -> usize {
        let of_entry = |prices: &Prices| {
            prices
                .bands
                .iter()
                .map(|(times, _)| times.about_edges_a_week())
                .sum()
        };
        self.history.iter().map(of_entry).max().unwrap_or(0)
    }
}

/// A tariff as it applies to one series.
#[derive(Clone, Debug, PartialEq)]
pub struct Pricing {
    pub tariff: Arc<Tariff>,
    /// How many of the tariff's units one of the series' is.
    pub units: f64,
    /// How many standing charges it bears.
    pub contracts: usize,
}
