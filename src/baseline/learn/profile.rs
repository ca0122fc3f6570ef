//! The plain baseline: the median of each hour of the week, over the last eight weeks with values.

use super::hours::{Conditions, DAY, WEEK, with_values};
use super::numbers::median;

const WEEKS: usize = 8;

pub struct Profile(Vec<f64>);

impl Profile {
    /// An hour of the week without a value takes that hour of any day, or else any hour.
    pub fn fit(values: &[f64], conditions: Conditions<'_>) -> Self {
        let last = with_values(values, 0..values.len()).next_back();
        let end = last.map_or(0, |last| last + 1);
        let mut by_slot = vec![Vec::new(); WEEK];
        for hour in with_values(values, end.saturating_sub(WEEKS * WEEK)..end) {
            by_slot[usize::from(conditions.slots[hour])].push(values[hour]);
        }
        let of_slot = |slot: usize| {
            let mut pooled = [WEEK, DAY, 1].into_iter().map(|period| {
                let alike = by_slot.iter().skip(slot % period).step_by(period);
                median(alike.flatten().copied())
            });
            pooled.find(|value| !value.is_nan()).unwrap_or(f64::NAN)
        };
        Self((0..WEEK).map(of_slot).collect())
    }

    pub fn at(&self, slot: u8) -> f64 {
        self.0[usize::from(slot)]
    }
}
