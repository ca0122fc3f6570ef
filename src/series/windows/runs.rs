//! What depends on the order of a window's readings: starts, and runs of equal values.

use crate::readings::Reading;

#[derive(Clone, Copy, Debug, Default)]
pub struct Runs {
    /// Readings that are not zero and follow a zero.
    pub starts: i64,
    pub longest_flat_millis: i64,
    /// The first reading of the run that is going on.
    flat_since: Option<Reading>,
}

impl Runs {
    /// `before` is the reading before this one, which may lie in an earlier window.
    pub fn add(&mut self, reading: Reading, before: Option<Reading>) {
        let follows_zero = before.is_some_and(|before| before.value == 0.0);
        self.starts += i64::from(follows_zero && reading.value != 0.0);
        let since = self
            .flat_since
            .filter(|since| since.value == reading.value)
            .unwrap_or(reading);
        self.longest_flat_millis = self.longest_flat_millis.max(reading.time - since.time);
        self.flat_since = Some(since);
    }

    /// The two do not adjoin, so no run goes on from one into the other.
    pub fn extend(&mut self, later: &Self) {
        self.starts += later.starts;
        self.longest_flat_millis = self.longest_flat_millis.max(later.longest_flat_millis);
    }
}
