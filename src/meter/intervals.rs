//! The time that each reading of an interval meter covers.

use super::Step;
use super::kind::LONGEST_STEP;
use crate::readings::Reading;
use crate::time::TimeRange;

/// A pause of this many times the one before it means that readings are missing.
const MISSED_READING: f64 = 1.9;

/// A reading's interval runs from its time to the next reading. Before an outage, and at the end,
/// it is as long as the interval before it.
#[derive(Clone, Debug, Default)]
pub struct Intervals {
    open: Option<Reading>,
    last_pause: Option<i64>,
}

impl Intervals {
    pub fn add(&mut self, reading: Reading, out: &mut impl FnMut(Step)) {
        let Some(open) = &mut self.open else {
            self.open = Some(reading);
            return;
        };
        let pause = reading.time - open.time;
        if pause == 0 {
            open.value += reading.value;
            return;
        }
        let is_outage = |before: &i64| pause as f64 >= MISSED_READING * *before as f64;
        let length = self.last_pause.filter(is_outage).unwrap_or(pause);
        out(step(*open, length));
        *open = reading;
        self.last_pause = Some(pause);
    }

    pub fn finish(&mut self, out: &mut impl FnMut(Step)) {
        if let Some((open, length)) = self.open.take().zip(self.last_pause.take()) {
            out(step(open, length));
        }
    }
}

fn step(reading: Reading, length: i64) -> Step {
    let range = TimeRange::new(reading.time, reading.time + length);
    Step {
        range,
        amount: (length <= LONGEST_STEP).then_some(reading.value),
    }
}
