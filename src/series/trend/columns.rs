//! The width in time of a trend's columns.

use crate::time::{DAY, HOUR, MINUTE, SECOND, TimeRange};

/// Neighbours differ by at most 2×. Past its end, it goes on by doubling.
const LADDER: [(i64, &[i64]); 5] = [
    (1, &[1, 2, 4, 5, 10, 20, 25, 50, 100, 200, 250, 500]),
    (SECOND, &[1, 2, 3, 5, 10, 15, 20, 30]),
    (MINUTE, &[1, 2, 3, 5, 10, 15, 20, 30]),
    (HOUR, &[1, 2, 3, 4, 6, 8, 12]),
    (DAY, &[1, 2, 4]),
];

fn ladder() -> impl Iterator<Item = i64> {
    let listed = LADDER
        .into_iter()
        .flat_map(|(unit, counts)| counts.iter().map(move |count| count * unit));
    listed.chain(std::iter::successors(Some(7 * DAY), |step| {
        step.checked_mul(2)
    }))
}

/// The smallest step of the ladder of which `columns` span the range.
pub fn column_width(range: TimeRange, columns: usize) -> i64 {
    ladder()
        .find(|&step| i128::from(step) * columns as i128 >= range.len().into())
        .unwrap_or(range.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ladder_keeps_its_promises() {
        for (step, next) in ladder().zip(ladder().skip(1)) {
            assert!(step < next && next - step <= step, "{step} to {next}");
            assert!(next < HOUR || next % HOUR == 0, "{next}");
        }
        assert_eq!(column_width(TimeRange::new(0, 1_000 * HOUR), 1_000), HOUR);
        assert_eq!(
            column_width(TimeRange::new(0, 1_000 * HOUR + 1), 1_000),
            2 * HOUR
        );
    }
}
