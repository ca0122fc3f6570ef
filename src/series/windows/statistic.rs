//! The statistics that `agg=` offers.

use std::str::FromStr;

use super::histogram::Histogram;
use crate::catalog::tariff::Account;
use crate::catalog::units::{Scale, per_hour, times_hours};
use crate::readings::basis::{Basis, State, Threshold};
use crate::table::cell::CqlType;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Statistic {
    Count,
    Sum,
    Mean,
    Min,
    Max,
    First,
    Last,
    Stddev,
    TimeMean,
    Increase,
    Rate,
    /// From 0 to 100.
    Percentile(f64),
    Coverage,
    Hours(Threshold),
    DegreeDays(Threshold),
    Starts,
    LongestFlatHours,
    Rejected,
    Integral,
    Opening,
    Closing,
    Priced(Account),
    /// The part of `Priced` that does not depend on the use. No request names it.
    StandingCharge(Account),
    /// The share of a window for which a meter's use is known. No request names it either.
    KnownShare,
    /// The count at one place of a histogram. A request's histogram stands for all of them.
    Bin(Histogram, usize),
    /// It becomes another for each series, by what the catalog says.
    Auto,
}

/// The statistics that take no number. The parser and the OpenAPI document both read this.
pub const NAMED: [(&str, Statistic); 22] = [
    ("count", Statistic::Count),
    ("sum", Statistic::Sum),
    ("mean", Statistic::Mean),
    ("min", Statistic::Min),
    ("max", Statistic::Max),
    ("first", Statistic::First),
    ("last", Statistic::Last),
    ("stddev", Statistic::Stddev),
    ("time_mean", Statistic::TimeMean),
    ("increase", Statistic::Increase),
    ("rate", Statistic::Rate),
    ("median", Statistic::Percentile(50.0)),
    ("coverage", Statistic::Coverage),
    ("starts", Statistic::Starts),
    ("longest_flat_h", Statistic::LongestFlatHours),
    ("rejected", Statistic::Rejected),
    ("integral", Statistic::Integral),
    ("opening", Statistic::Opening),
    ("closing", Statistic::Closing),
    ("cost", Statistic::Priced(Account::Cost)),
    ("carbon", Statistic::Priced(Account::Carbon)),
    ("auto", Statistic::Auto),
];

/// Interpolates linearly between the two nearest of some sorted values.
pub fn percentile(sorted: &[f64], percent: f64) -> Option<f64> {
    let place = place_of(percent, sorted.len())?;
    let below = *sorted.get(place.floor() as usize)?;
    let above = sorted.get(place.ceil() as usize).unwrap_or(&below);
    Some(below + (above - below) * place.fract())
}

/// Orders values as far as `percentile` needs for some statistics. One percentile needs only two in their places.
pub fn order_for(statistics: &[Statistic], values: &mut [f64]) {
    let mut percents = statistics.iter().filter_map(|statistic| match statistic {
        Statistic::Percentile(percent) => Some(*percent),
        _ => None,
    });
    match (
        percents
            .next()
            .and_then(|percent| place_of(percent, values.len())),
        percents.next(),
    ) {
        (Some(place), None) => {
            let (_, _, above) =
                values.select_nth_unstable_by(place.floor() as usize, f64::total_cmp);
            if !above.is_empty() {
                above.select_nth_unstable_by(0, f64::total_cmp);
            }
        }
        _ => values.sort_unstable_by(f64::total_cmp),
    }
}

fn place_of(percent: f64, count: usize) -> Option<f64> {
    Some(count.checked_sub(1)? as f64 * percent / 100.0)
}

pub const HOURS_IN: &str = "hours_in:";

/// A statistic's name as answers spell it. Only a state keeps its capitals.
pub fn spelled(text: &str) -> String {
    let text = text.trim_start();
    match text.split_at_checked(HOURS_IN.len()) {
        Some((start, state)) if start.eq_ignore_ascii_case(HOURS_IN) => {
            format!("{HOURS_IN}{state}")
        }
        _ => text.trim().to_ascii_lowercase(),
    }
}

impl FromStr for Statistic {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some(state) = text.strip_prefix(HOURS_IN) {
            return Ok(Self::Hours(Threshold::Is(State::named(state))));
        }
        if let Some(bins) = text.strip_prefix("histogram:") {
            return Ok(Self::Bin(bins.parse()?, 0));
        }
        if let Some(&(_, named)) = NAMED.iter().find(|(name, _)| *name == text) {
            return Ok(named);
        }
        let number = |digits: &str| {
            digits
                .parse()
                .ok()
                .filter(|number: &f64| number.is_finite())
        };
        let percentile = || {
            let percent = number(text.strip_prefix('p')?)?;
            (0.0..=100.0)
                .contains(&percent)
                .then_some(Self::Percentile(percent))
        };
        let with_threshold = || {
            let (name, limit) = text.split_once(':')?;
            let limit = number(limit.trim())?;
            Some(match name {
                "hours_above" => Self::Hours(Threshold::Above(limit)),
                "hours_below" => Self::Hours(Threshold::Below(limit)),
                "degree_days_above" => Self::DegreeDays(Threshold::Above(limit)),
                "degree_days_below" => Self::DegreeDays(Threshold::Below(limit)),
                _ => return None,
            })
        };
        percentile().or_else(with_threshold).ok_or_else(|| {
            let names = NAMED.map(|(name, _)| name).join(", ");
            format!(
                "use one of {names}; a percentile from p0 to p100; hours_in:STATE; histogram:FROM:TO:BINS; or hours_above:X, \
                 hours_below:X, degree_days_above:X or degree_days_below:X with a number for X"
            )
        })
    }
}

impl Statistic {
    /// Whether a part of a window has only a part of its value.
    pub fn grows_with_time(self) -> bool {
        match self {
            Self::Count | Self::Sum | Self::Increase | Self::Starts | Self::Rejected => true,
            Self::Hours(_) | Self::DegreeDays(_) | Self::Bin(..) | Self::Auto => true,
            Self::Mean | Self::TimeMean | Self::Stddev | Self::Percentile(_) => false,
            Self::Min | Self::Max | Self::First | Self::Last => false,
            Self::Rate
            | Self::Coverage
            | Self::KnownShare
            | Self::LongestFlatHours
            | Self::Opening
            | Self::Closing => false,
            Self::Integral | Self::Priced(_) | Self::StandingCharge(_) => true,
        }
    }

    /// For a series that is no meter.
    pub fn basis(self) -> Basis {
        match self {
            Self::Count | Self::Rejected | Self::Sum | Self::Mean | Self::Stddev => Basis::Summary,
            Self::Min | Self::Max | Self::First | Self::Last => Basis::Summary,
            Self::TimeMean | Self::Coverage | Self::Integral => Basis::Holds,
            Self::Hours(threshold) | Self::DegreeDays(threshold) => Basis::HoldsBeyond(threshold),
            Self::Starts => Basis::Switches,
            Self::LongestFlatHours => Basis::FlatRuns,
            Self::Percentile(_) => Basis::EveryReading,
            Self::Bin(..) => Basis::Bins,
            Self::Auto => Basis::Summary,

            Self::Increase
            | Self::Rate
            | Self::Opening
            | Self::Closing
            | Self::KnownShare
            | Self::Priced(_)
            | Self::StandingCharge(_) => Basis::Steps,
        }
    }

    /// Whether each of its windows has a status.
    pub fn is_a_total(self) -> bool {
        matches!(
            self,
            Self::Sum | Self::Increase | Self::Auto | Self::Integral | Self::Priced(_)
        )
    }

    /// The unit of its values, for readings in the given one. Counts and shares have none.
    pub fn unit(self, readings: Option<&str>) -> Option<String> {
        Some(match self {
            Self::Hours(_) | Self::LongestFlatHours => "h".to_owned(),
            _ if self.is_unitless() || self.account().is_some() => return None,
            Self::DegreeDays(_) => format!("{}·d", readings?),
            Self::Rate => per_hour(readings?),
            Self::Integral => times_hours(readings?),
            _ => readings?.to_owned(),
        })
    }

    /// Whether it is in the unit of the readings or in one made from it, or is money.
    pub fn is_an_amount(self) -> bool {
        !self.is_unitless() && !matches!(self, Self::Hours(_))
    }

    pub fn account(self) -> Option<Account> {
        match self {
            Self::Priced(account) | Self::StandingCharge(account) => Some(account),
            _ => None,
        }
    }

    /// Whether it has a number that is in the unit of the readings.
    pub fn has_a_limit(self) -> bool {
        matches!(self, Self::Hours(_) | Self::DegreeDays(_) | Self::Bin(..))
    }

    /// The same statistic, with its numbers as the stored readings have them.
    pub fn of_stored(self, scale: Scale) -> Self {
        let stored = |threshold: Threshold| match threshold {
            Threshold::Above(limit) => Threshold::Above(scale.undo(limit)),
            Threshold::Below(limit) => Threshold::Below(scale.undo(limit)),
            Threshold::Is(state) => Threshold::Is(State {
                number: state.number.map(|number| scale.undo(number)),
                ..state
            }),
        };
        match self {
            Self::Hours(threshold) => Self::Hours(stored(threshold)),
            Self::DegreeDays(threshold) => Self::DegreeDays(stored(threshold)),
            Self::Bin(histogram, place) => {
                Self::Bin(histogram.with_ends(|end| scale.undo(end)), place)
            }
            other => other,
        }
    }

    pub fn state(self) -> Option<State> {
        if let Self::Hours(Threshold::Is(state)) = self {
            Some(state)
        } else {
            None
        }
    }

    pub fn suits_text(self) -> bool {
        self.state().is_some()
            || matches!(
                self,
                Self::Count | Self::First | Self::Last | Self::Coverage
            )
    }

    pub fn is_of_a_meter(self) -> bool {
        self.basis() == Basis::Steps
    }

    /// Whether it means the same whatever the unit of the readings.
    pub fn is_unitless(self) -> bool {
        match self {
            Self::Count
            | Self::Coverage
            | Self::KnownShare
            | Self::Starts
            | Self::LongestFlatHours
            | Self::Rejected
            | Self::Bin(..) => true,
            Self::Sum | Self::Mean | Self::TimeMean | Self::Stddev | Self::Percentile(_) => false,
            Self::Min | Self::Max | Self::First | Self::Last => false,
            Self::Integral
            | Self::Opening
            | Self::Closing
            | Self::Priced(_)
            | Self::StandingCharge(_) => false,
            Self::Increase | Self::Rate | Self::Hours(_) | Self::DegreeDays(_) | Self::Auto => {
                false
            }
        }
    }

    /// The type of its values, for readings of the given type.
    pub fn kind(self, readings: CqlType) -> CqlType {
        match self {
            Self::Count | Self::Starts | Self::Rejected | Self::Bin(..) => CqlType::Bigint,
            Self::First | Self::Last if readings.is_text() => CqlType::Text,
            // These are among the readings, so they print as those do.
            Self::Min | Self::Max | Self::First | Self::Last if readings == CqlType::Float => {
                readings
            }
            _ => CqlType::Double,
        }
    }
}
