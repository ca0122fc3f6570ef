use proptest::prelude::*;
use proptest::sample::select;

use super::line::*;
use super::reduction::{Fill, Reduction, SeriesRules};
use super::statistic::{NAMED, Statistic};
use crate::answer::notes::Note;

use crate::engine::line::Figures;
use crate::engine::read::carry::Carry;
use crate::meter::kind::{Gaps, MeterKind};
use crate::readings::Reading;
use crate::readings::basis::Basis;
use crate::readings::feed::Consumer;
use crate::readings::hour::Hour;
use crate::readings::rhythm::Hold;
use crate::table::column::Field;
use crate::testing::{OCTOBER, daily_table, readings, seeded, small_values};
use crate::tiers::rolling::Hours;
use crate::time::grid::Grid;
use crate::time::period::Period;
use crate::time::schedule::Pieces;
use crate::time::zone::Tz;
use crate::time::{DAY, HOUR, MINUTE, TimeRange};

const KINDS: &[MeterKind] = &[MeterKind::Cumulative, MeterKind::Resetting, MeterKind::Net];

fn is_always_rolled_up(statistic: &Statistic) -> bool {
    *statistic != Statistic::Auto
        && matches!(
            statistic.basis(),
            Basis::Summary | Basis::Holds | Basis::Steps
        )
}

/// Every such statistic, over hourly windows that hold all of a test's readings.
fn windows(meter: MeterKind, gaps: Gaps, is_circular: bool, days: i64) -> Windows {
    let range = TimeRange::new(OCTOBER, OCTOBER + days * DAY);
    let reduction = Reduction {
        pieces: Pieces {
            grid: Grid {
                range,
                step: Some(Period::Fixed(HOUR)),
                tz: Tz::UTC,
            },
            schedule: None,
        },
        statistics: NAMED
            .map(|(_, statistic)| statistic)
            .into_iter()
            .filter(is_always_rolled_up)
            .collect(),
        rules: SeriesRules {
            is_a_state: false,
            scale: None,
            tariffs: [None; 2],
            is_a_ratio: false,
            meter,
            is_a_meter: true,
            has_no_sum: false,
            hold: Hold::Learned(DAY),
        },
        gaps,
        fill: Fill::None,
        fold: None,
        is_member: false,
        is_first_of_two: false,
    };
    let field = Field {
        states: None,
        is_circular,
        ..daily_table("unused").field(1)
    };
    Windows::new(
        &reduction,
        &field,
        range.to,
        Carry::default(),
        &crate::catalog::series::Series::default(),
    )
}

fn finished(mut windows: Windows) -> (Figures, Vec<Note>) {
    let notes = windows.finish("line");
    let count = windows.finished_count();
    (windows.take_finished(count), notes)
}

fn hours_of(readings: &[Reading], is_circular: bool) -> Vec<Hour> {
    let mut hours = Hours::new(is_circular);
    hours.add_readings(readings);
    hours.finish()
}

/// The first column and window on which two answers differ.
fn difference(a: &Figures, b: &Figures) -> Option<(usize, usize)> {
    assert_eq!(a.times, b.times);
    a.columns
        .iter()
        .zip(&b.columns)
        .enumerate()
        .find_map(|(column, (a, b))| {
            let differs = |(a, b): (&f64, &f64)| (a - b).abs() > 1e-6 || a.is_nan() != b.is_nan();
            Some((column, a.values.iter().zip(&b.values).position(differs)?))
        })
}

/// Up to a dozen readings an hour. They mostly rise, and often fall, read zero or go negative.
fn erratic_meter() -> impl Strategy<Value = Vec<Reading>> {
    let change = prop_oneof![6 => Just(None), 3 => (-2..30).prop_map(Some), 2 => Just(Some(0))];
    let minutes = prop_oneof![8 => Just(5), 3 => 1..30i64, 1 => 30..100i64];
    prop::collection::vec((minutes, change, 0..4), 0..60).prop_map(|steps| {
        let mut reading = Reading {
            time: OCTOBER,
            value: 20.0,
        };
        let next = |(minutes, jump, rise): (i64, Option<i32>, i32)| {
            reading.time += minutes * MINUTE;
            reading.value = jump.map_or(reading.value + f64::from(rise), f64::from);
            reading
        };
        steps.into_iter().map(next).collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2_000, ..seeded() })]

    #[test]
    fn rolled_up_hours_give_what_their_readings_give(
        readings in erratic_meter(),
        kind in select(KINDS),
        gaps in select(&[Gaps::End, Gaps::Spread][..]),
        is_circular in any::<bool>(),
    ) {
        let mut from_readings = windows(kind, gaps, is_circular, 2);
        from_readings.add_readings(&readings);
        let mut from_hours = windows(kind, gaps, is_circular, 2);
        hours_of(&readings, is_circular).iter().for_each(|hour| from_hours.add_hour(hour));
        let (raw, raw_notes) = finished(from_readings);
        let (rolled, rolled_notes) = finished(from_hours);
        prop_assert_eq!(difference(&raw, &rolled), None);
        prop_assert_eq!(format!("{raw_notes:?}"), format!("{rolled_notes:?}"));
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn each_window_counts_its_own_readings(readings in readings(small_values())) {
        let mut windows = windows(MeterKind::Cumulative, Gaps::End, false, 12);
        readings.chunks(3).for_each(|page| windows.add_readings(page));
        let (values, _) = finished(windows);
        prop_assert_eq!(values.times.len(), 12 * 24);
        for (&start, &count) in values.times.iter().zip(&values.columns[0].values) {
            let window = start..start + HOUR;
            let inside = readings.iter().filter(|reading| window.contains(&reading.time));
            prop_assert_eq!(count, inside.count() as f64);
        }
    }
}
