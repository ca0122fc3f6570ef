//! What a statistic needs to know of the readings.

use crate::table::states::code_of;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Threshold {
    Above(f64),
    Below(f64),
    /// A value is beyond it if it is in this state.
    Is(State),
}

/// A state as a request names it. It may turn out to be one of a text field, or of a numeric one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct State {
    pub code: f64,
    pub number: Option<f64>,
}

impl State {
    pub fn named(text: &str) -> Self {
        let of_boolean = text
            .to_ascii_lowercase()
            .parse::<bool>()
            .ok()
            .map(f64::from);
        Self {
            code: code_of(text),
            number: text
                .parse()
                .ok()
                .filter(|number: &f64| number.is_finite())
                .or(of_boolean),
        }
    }

    /// A `float` column has the number in a form of its own.
    #[inline]
    pub fn may_lie_within(self, min: f64, max: f64) -> bool {
        let forms = self
            .number
            .into_iter()
            .flat_map(|number| [number, f64::from(number as f32)]);
        forms
            .chain([self.code])
            .any(|form| (min..=max).contains(&form))
    }
}

impl Threshold {
    /// How far a value is beyond it, which is negative on its near side.
    ///
    /// A `float` column stores 21.1 as 21.10000038, which is still not above 21.1.
    #[inline]
    pub fn excess(self, value: f64) -> f64 {
        let limit = match self {
            Self::Above(limit) | Self::Below(limit) => limit,
            Self::Is(state) => return f64::from(state.may_lie_within(value, value)),
        };
        let as_float = f64::from(limit as f32);
        let is_the_limit = (limit.min(as_float)..=limit.max(as_float)).contains(&value);
        match self {
            _ if is_the_limit && limit.fract() != 0.0 => 0.0,
            Self::Above(_) => value - limit,
            _ => limit - value,
        }
    }
}

/// What a statistic is computed from. The plan reads whatever that takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Basis {
    /// The window's `Summary`, which rollups hold.
    Summary,
    /// How long each reading holds, for which the reading before the range counts.
    Holds,
    /// The same, for the readings beyond a threshold.
    HoldsBeyond(Threshold),
    /// Which readings follow a zero.
    Switches,
    /// Which readings equal the one before.
    FlatRuns,
    EveryReading,
    /// How many readings lie in each bin of a histogram.
    Bins,
    /// The steps of a meter, which reach beyond the range on both sides.
    Steps,
}

impl Basis {
    /// A window with no reading has had no start only if an earlier reading holds in it.
    pub fn needs_holds(self) -> bool {
        matches!(self, Self::Holds | Self::HoldsBeyond(_) | Self::Switches)
    }
}
