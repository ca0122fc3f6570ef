//! What becomes of a record that has more readings than the raw table now does. It is the one rule for
//! hours and for a vehicle's days.

use super::pass::{Deletions, Pass};
use crate::tiers::expiry::Expiry;
use crate::time::TimeRange;

/// What is known of the rows that have gone.
pub struct Gone {
    /// The record's time.
    pub range: TimeRange,
    /// What its receipt says.
    pub promised: Expiry,
    /// Whether no earlier day of the series still has most of its rows.
    pub is_oldest: bool,
    /// Whether the day has any row left.
    pub has_rows: bool,
    /// Whether what is left of the day is what a trim, or a straggler after one, would leave.
    pub looks_trimmed: bool,
    /// Whether the day has been filled with other rows, which no accident does.
    pub is_refilled: bool,
}

pub enum Fate {
    Follows,
    /// With this in its receipt.
    Stays(Expiry),
    /// The rows were deleted, and the pass has yet to see how many series that befell.
    Waits,
}

impl Gone {
    /// `now` is a time after the raw rows were read.
    pub fn fate(&self, pass: Pass, now: i64) -> Fate {
        let was_trimmed = self.promised == Expiry::Trimmed;
        let is_forced = pass
            .forced
            .is_some_and(|forced| self.promised == Expiry::Held || forced.overlaps(self.range));
        let went_with_the_table = !self.has_rows
            && pass
                .emptied_until
                .is_some_and(|until| self.range.from < until);
        if is_forced && (self.has_rows || !self.is_oldest) {
            Fate::Follows
        } else if !was_trimmed && !self.promised.is_ahead(now) {
            Fate::Stays(self.promised)
        } else if went_with_the_table || ((self.is_oldest || was_trimmed) && self.looks_trimmed) {
            Fate::Stays(Expiry::Trimmed)
        } else {
            match pass.deletions {
                _ if self.is_refilled => Fate::Follows,
                Deletions::Follow => Fate::Follows,
                Deletions::Hold => Fate::Stays(Expiry::Held),
                Deletions::Report => Fate::Waits,
            }
        }
    }
}

/// Whether a day still has most of its rows. A few that came late into an emptied table must not make
/// all that follows them look deleted.
pub fn is_intact(living_rows: i64, recorded_rows: i64) -> bool {
    living_rows > 0 && 2 * living_rows >= recorded_rows
}
