//! What a register showed at a time, by the readings that are believed.

use super::kind::Gaps;
use super::log::MeterLog;
use super::step::{Step, Trust};

pub struct Levels<'a> {
    steps: &'a [Step],
    /// At the start of each step, and then at the end of the last.
    levels: Vec<Option<f64>>,
    gaps: Gaps,
}

impl<'a> Levels<'a> {
    pub fn new(steps: &'a [Step], log: &MeterLog, gaps: Gaps) -> Self {
        let mut levels = Vec::from_iter(steps.first().map(|first| log.mark_at(first.range.from)));
        for (index, step) in steps.iter().enumerate() {
            let counted_on = levels[index]
                .zip(step.amount)
                .map(|(level, amount)| level + amount);
            // The reading between two parts of a bridge is a rejected one.
            let is_within_a_bridge = step.trust == Trust::Bridged
                && steps
                    .get(index + 1)
                    .is_some_and(|next| next.trust == Trust::Bridged);
            levels.push(
                log.mark_at(step.range.to)
                    .filter(|_| !is_within_a_bridge)
                    .or(counted_on),
            );
        }
        Self {
            steps,
            levels,
            gaps,
        }
    }

    /// Between two readings, it follows the way in which their step is shared out.
    pub fn at(&self, time: i64) -> Option<f64> {
        let ended = self.steps.partition_point(|step| step.range.to <= time);
        let level = (*self.levels.get(ended)?)?;
        match self
            .steps
            .get(ended)
            .filter(|step| step.range.from < time && self.gaps == Gaps::Spread)
        {
            Some(step) => Some(
                level + step.amount? * (time - step.range.from) as f64 / step.range.len() as f64,
            ),
            None => Some(level),
        }
    }
}
