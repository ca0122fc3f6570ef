//! What a rolled-up hour keeps of a meter, and how that gives the steps of the hour's readings.

use super::kind::MeterKind;
use super::steps::{LONGEST_DIP, Meter, ZeroFilter, is_large_fall};
use super::trace::{Trace, TracedReading};
use super::{Step, add_steps};
use crate::readings::Reading;
use crate::readings::hour::{Hour, MeterRun};
use crate::readings::summary::Summary;

/// An hour's first and last reading are all the readings that it has, up to this count.
const LISTED_IN_FULL: i64 = 2;
/// Sums of steps that differ by less than this share of the reading are equal.
const ROUNDING: f64 = 1e-9;

fn total(kind: MeterKind, readings: impl IntoIterator<Item = Reading>) -> Option<f64> {
    let mut meter = Meter::new(kind);
    let mut total = None;
    for reading in readings {
        meter.add(reading, &mut |step| total = add_steps(total, step.amount));
    }
    total
}

/// Splits an hour's readings into its leading zeros, and the rest without the dropped zeros.
///
/// Whether the leading zeros count depends on the hour before, so that is left to the reader.
fn without_dropped_zeros(readings: &[Reading]) -> (&[Reading], Vec<Reading>) {
    let zeros = readings
        .iter()
        .take_while(|reading| reading.value == 0.0)
        .count();
    let (leading_zeros, rest) = readings.split_at(zeros);
    let mut filter = ZeroFilter::default();
    (
        leading_zeros,
        rest.iter()
            .copied()
            .filter(|&reading| filter.passes(reading))
            .collect(),
    )
}

/// The meter columns of an hour, from all of its readings.
pub fn roll(
    start: i64,
    readings: &[Reading],
    summary: &Summary,
) -> (Option<MeterRun>, Option<Trace>) {
    let (leading_zeros, passed) = without_dropped_zeros(readings);
    let (Some(&first), Some(&last)) = (passed.first(), passed.last()) else {
        return (None, None);
    };
    let run = MeterRun {
        first,
        last,
        increase: total(MeterKind::Resetting, passed.iter().copied()),
    };
    if summary.count <= LISTED_IN_FULL {
        return (Some(run), None);
    }
    let (head, between, tail) = split_ends(&passed);
    // A dip from the hour before is over within a few zeros, and then only the last one matters.
    let (last_zero, earlier_zeros) = leading_zeros.split_last().unzip();
    let zeros = earlier_zeros
        .into_iter()
        .flatten()
        .take(LONGEST_DIP)
        .chain(last_zero);
    let traced = |reading: &Reading| (reading.time - start, reading.value);
    let trace = Trace {
        of: (summary.count, summary.sum),
        head: zeros.chain(head).map(traced).collect(),
        between,
        tail: tail.iter().map(traced).collect(),
        resetting: total(MeterKind::Resetting, readings.iter().copied()).unwrap_or(0.0),
    };
    (Some(run), Some(trace))
}

/// Returns a trace's head, the steps after it, and its tail.
///
/// A dip from the hour before covers at most the first three readings, and it ends at one that is
/// higher than all before it. So from the fourth on, the hour keeps the same readings whatever came
/// before it.
fn split_ends(readings: &[Reading]) -> (&[Reading], f64, &[Reading]) {
    let mut meter = Meter::new(MeterKind::Cumulative);
    let mut head_end = None;
    let mut between = 0.0;
    let mut kept = 0;
    for (index, &reading) in readings.iter().enumerate() {
        meter.add(reading, &mut |step| {
            if head_end.is_some() {
                between += step.amount.unwrap_or(0.0);
            }
        });
        kept = index - meter.fallen().len();
        if head_end.is_none() && kept >= LONGEST_DIP {
            head_end = Some(kept);
        }
    }
    match head_end {
        Some(end) if end < kept => (&readings[..=end], between, &readings[kept..]),
        _ => (readings, 0.0, &[]),
    }
}

/// Drops the traces that `replay` cannot need, from hours that follow each other without a gap.
///
/// It needs one only where the meter falls or reads zero, or where an earlier fall is still open.
pub fn drop_needless_traces(hours: &mut [Hour]) {
    let mut last_reading = None;
    // The positive readings in a row that had no large fall.
    let mut calm_readings: i64 = 0;
    for hour in hours.iter_mut().filter(|hour| hour.summary.count > 0) {
        let Summary {
            count, extremes, ..
        } = hour.summary;
        let before = last_reading.replace(extremes.last);
        let is_calm = extremes.min.value > 0.0
            && hour.meter.is_some_and(|run| has_no_large_fall(hour, run))
            && before.is_none_or(|before| !is_large_fall(before, extremes.first));
        if is_calm && calm_readings > LONGEST_DIP as i64 {
            hour.trace = None;
        }
        calm_readings = if is_calm {
            calm_readings.saturating_add(count)
        } else {
            0
        };
    }
}

/// Gives a meter an hour that has readings. Returns whether the steps are those that its readings
/// would give, which they may not be for a row that has no trace.
pub fn replay(meter: &mut Meter, hour: &Hour, out: &mut impl FnMut(Step)) -> bool {
    let Summary {
        count, extremes, ..
    } = hour.summary;
    let Some(run) = hour.meter.filter(|_| count > LISTED_IN_FULL) else {
        // It has one or two readings, or only zeros. A few of those settle any dip.
        meter.add(extremes.first, out);
        for _ in 1..count.min(LONGEST_DIP as i64 + 1) {
            meter.add(extremes.last, out);
        }
        return true;
    };
    match meter.kind() {
        MeterKind::Cumulative => replay_cumulative(meter, hour, run, out),
        MeterKind::Resetting => replay_resetting(meter, hour, run, out),
        MeterKind::Net => {
            meter.add(extremes.first, out);
            meter.jump(
                extremes.last,
                extremes.last.value - extremes.first.value,
                out,
            );
            true
        }
        // The plan reads these raw, since a rollup does not say when its readings were taken.
        MeterKind::Interval => false,
    }
}

fn replay_resetting(
    meter: &mut Meter,
    hour: &Hour,
    run: MeterRun,
    out: &mut impl FnMut(Step),
) -> bool {
    let extremes = hour.summary.extremes;
    // With no zeros to drop, the run's own rule is that of a resetting meter.
    let has_no_zero = extremes.min.value > 0.0 || extremes.max.value < 0.0;
    let exact = if has_no_zero {
        run.increase
    } else {
        hour.parsed_trace().map(|trace| trace.resetting)
    };
    let from_zero = if run.first == extremes.first {
        0.0
    } else {
        run.first.value
    };
    meter.add(extremes.first, out);
    meter.jump(
        extremes.last,
        exact.unwrap_or(from_zero + run.increase.unwrap_or(0.0)),
        out,
    );
    exact.is_some()
}

fn replay_cumulative(
    meter: &mut Meter,
    hour: &Hour,
    run: MeterRun,
    out: &mut impl FnMut(Step),
) -> bool {
    let extremes = hour.summary.extremes;
    let starts_in_fall = !meter.fallen().is_empty()
        || meter
            .kept()
            .is_some_and(|kept| is_large_fall(kept, run.first));
    let is_plain = has_no_large_fall(hour, run);
    let trace = if is_plain && !starts_in_fall {
        None
    } else {
        hour.parsed_trace()
    };
    let is_exact = match trace {
        Some(trace) => {
            replay_trace(meter, hour.start, &trace, out);
            true
        }
        None => replay_run(meter, hour, run, is_plain, out),
    };
    if extremes.last != run.last {
        // This zero is dropped, but it shows that the meter was not silent.
        meter.add(extremes.last, out);
    }
    is_exact
}

/// A reset adds the value before it to the run's increase, so without one that is the plain rise.
fn has_no_large_fall(hour: &Hour, run: MeterRun) -> bool {
    let extremes = hour.summary.extremes;
    let excess = run.increase.unwrap_or(0.0) - (run.last.value - run.first.value);
    extremes.min.value >= 0.0 && excess.abs() <= ROUNDING * extremes.max.value
}

fn replay_trace(meter: &mut Meter, start: i64, trace: &Trace, out: &mut impl FnMut(Step)) {
    let reading = |&(offset, value): &TracedReading| Reading {
        time: start + offset,
        value,
    };
    for traced in &trace.head {
        meter.add(reading(traced), out);
    }
    if let Some((kept, fallen)) = trace.tail.split_first() {
        meter.jump(reading(kept), trace.between, out);
        for traced in fallen {
            meter.add(reading(traced), out);
        }
    }
}

/// Returns whether the run alone was enough.
fn replay_run(
    meter: &mut Meter,
    hour: &Hour,
    run: MeterRun,
    is_plain: bool,
    out: &mut impl FnMut(Step),
) -> bool {
    let Summary {
        count, extremes, ..
    } = hour.summary;
    meter.add(extremes.first, out);
    if run.first != extremes.first {
        meter.add(run.first, out);
    }
    let Some(increase) = run.increase else {
        return true;
    };
    let old_value = meter.kept().map_or(0.0, |kept| kept.value);
    let outlasts_a_dip = count > LONGEST_DIP as i64 && extremes.min.value > 0.0;
    let may_be_dip =
        !meter.fallen().is_empty() && (extremes.max.value >= old_value || !outlasts_a_dip);
    if may_be_dip && is_plain {
        meter.add(run.last, out);
    } else {
        meter.jump(run.last, increase, out);
    }
    is_plain && !may_be_dip
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{OCTOBER, first_day, seeded};
    use crate::time::MINUTE;

    /// A day of a meter that mostly rises, and now and then dips, reads zero or is reset.
    fn day_of_a_meter() -> impl Strategy<Value = Vec<Reading>> {
        let change = (prop::sample::select(&[5, 10, 15, 20, 25][..]), 0..60);
        prop::collection::vec(change, 120).prop_map(|changes| {
            let mut time = OCTOBER;
            let mut level = 500.0;
            let reading = |(minutes, event): (i64, i32)| {
                time += minutes * MINUTE;
                level = if event == 0 { level / 3.0 } else { level + 1.0 };
                let value = match event {
                    1 => 0.0,
                    2 => level / 2.0,
                    3 => level * 2.0,
                    _ => level,
                };
                Reading { time, value }
            };
            changes.into_iter().map(reading).collect()
        })
    }

    fn steps(kind: MeterKind, before: &[f64], hours: &[Hour]) -> (Vec<Step>, bool) {
        let mut meter = Meter::new(kind);
        let mut steps = Vec::new();
        let mut out = |step| steps.push(step);
        for (time, &value) in (OCTOBER - 9..).zip(before) {
            meter.add(Reading { time, value }, &mut out);
        }
        let mut is_exact = true;
        for hour in hours.iter().filter(|hour| hour.summary.count > 0) {
            is_exact &= replay(&mut meter, hour, &mut out);
        }
        meter.finish(&mut out);
        (steps, is_exact)
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn needless_traces_change_no_step(
            readings in day_of_a_meter(),
            before in prop::collection::vec(0.0..2_000.0, 0..4),
        ) {
            let whole = first_day(&readings, false);
            let mut thinned = whole.clone();
            drop_needless_traces(&mut thinned);
            prop_assert_ne!(&thinned, &whole);
            for kind in [MeterKind::Cumulative, MeterKind::Resetting, MeterKind::Net] {
                prop_assert_eq!(steps(kind, &before, &thinned), steps(kind, &before, &whole));
            }
        }
    }
}
