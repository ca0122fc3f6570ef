//! The readings at the ends of a rolled-up hour.

use serde::{Deserialize, Serialize};

use crate::readings::hour::Hour;
use crate::time::HOUR;

/// A reading's time within its hour, in milliseconds, and its value.
pub type TracedReading = (i64, f64);

/// What a rolled-up hour keeps so that the meter rules can be followed across its edges.
///
/// Whether a fall is a reset shows only in the three readings after it, which may lie in the next
/// hour. So the readings at each end of the hour are kept, and those between are summed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    /// The hour's count and sum. They show whether another writer has since replaced the row.
    pub of: (i64, f64),
    /// The first readings. The last of them is kept whatever came before the hour.
    pub head: Vec<TracedReading>,
    /// The cumulative steps from the last reading of `head` to the first of `tail`.
    pub between: f64,
    /// The last kept reading, and any fall after it that is still open. It is empty if `head` has
    /// every reading.
    pub tail: Vec<TracedReading>,
    /// The steps of the whole hour, for a meter that resets.
    pub resetting: f64,
}

impl Hour {
    /// The hour's trace, if it has one that was made from the same readings.
    pub fn parsed_trace(&self) -> Option<Trace> {
        let trace: Trace = serde_json::from_str(self.trace.as_ref()?).ok()?;
        let mut readings = trace.head.iter().chain(&trace.tail);
        let is_inside = readings.all(|(offset, _)| (0..HOUR).contains(offset));
        (is_inside && trace.of == (self.summary.count, self.summary.sum)).then_some(trace)
    }
}
