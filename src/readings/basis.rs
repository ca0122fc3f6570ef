//! What a statistic needs to know of the readings.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Threshold {
    Above(f64),
    Below(f64),
}

impl Threshold {
    /// How far a value is beyond it, which is negative on its near side.
    ///
    /// A `float` column stores 21.1 as 21.10000038, which is still not above 21.1.
    #[inline]
    pub fn excess(self, value: f64) -> f64 {
        let (Self::Above(limit) | Self::Below(limit)) = self;
        let as_float = f64::from(limit as f32);
        let is_the_limit = (limit.min(as_float)..=limit.max(as_float)).contains(&value);
        match self {
            _ if is_the_limit && limit.fract() != 0.0 => 0.0,
            Self::Above(_) => value - limit,
            Self::Below(_) => limit - value,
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
    /// The steps of a meter, which reach beyond the range on both sides.
    Steps,
}

impl Basis {
    /// A window with no reading has had no start only if an earlier reading holds in it.
    pub fn needs_holds(self) -> bool {
        matches!(self, Self::Holds | Self::HoldsBeyond(_) | Self::Switches)
    }
}
