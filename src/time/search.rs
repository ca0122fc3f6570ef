//! Finds a time among ascending ones.

/// How many of some items, in ascending time, lie before `end`.
///
/// Most series and windows are evenly spaced, so it first tries the place that the first pause points to.
#[inline]
pub fn count_before<T>(items: &[T], end: i64, time_of: impl Fn(&T) -> i64) -> usize {
    if let [first, second, ..] = items {
        let (first, pause) = (time_of(first), time_of(second) - time_of(first));
        let last_before = (end.saturating_sub(first + 1) as f64 / pause as f64) as usize;
        if let Some([before, after, ..]) = items.get(last_before..)
            && time_of(before) < end
            && time_of(after) >= end
        {
            return last_before + 1;
        }
    }
    items.partition_point(|item| time_of(item) < end)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn it_counts_as_a_scan_does(mut times in prop::collection::vec(-20..20i64, 0..30), end in -25..25i64) {
            times.sort();
            for end in [end, i64::MIN, i64::MAX] {
                prop_assert_eq!(count_before(&times, end, |&time| time), times.iter().filter(|&&time| time < end).count());
            }
        }
    }
}
