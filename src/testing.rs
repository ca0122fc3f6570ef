//! What the unit tests share.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::engine::budget::bounds::Bounds;
use crate::engine::budget::limits::Limits;
use crate::engine::select::choice::{Choice, What};
use crate::readings::Reading;
use crate::readings::feed::Consumer;
use crate::readings::hour::Hour;
use crate::table::Table;
use crate::table::bucket::{BucketRule, Spelling};
use crate::table::cell::CqlType;
use crate::table::column::{Column, EpochUnit, Source};
use crate::tiers::rolling::Hours;
use crate::time::period::Period;
use crate::time::zone::Tz;
use crate::time::{HOUR, MINUTE};

/// 2026-10-01T00:00:00Z.
pub const OCTOBER: i64 = 1_790_812_800_000;

/// The same cases in every run.
pub fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// A table with the key `id`, a partition for each day, the clustering column `seq`, and the fields
/// `value` and `flags`.
pub fn daily_table(keyspace: &str) -> Arc<Table> {
    let source = Source {
        keyspace: keyspace.to_owned(),
        table: "daily".to_owned(),
    };
    let time = (Column::new("ts", CqlType::Timestamp), EpochUnit::Ms);
    let clustering = vec![Column::new("seq", CqlType::Int)];
    let fields = vec![
        Column::new("value", CqlType::Double),
        Column::new("flags", CqlType::Smallint),
    ];
    let columns = vec![(Column::new("day", CqlType::Date), Spelling::Start)];
    Arc::new(Table {
        keys: vec![Column::new("id", CqlType::Text)],
        bucket: Some(BucketRule {
            late_by: 0,
            period: Period::DAY,
            tz: Tz::UTC,
            columns,
        }),
        is_rolled_up: true,
        is_sealed: true,
        ..Table::of_rows(source, time, clustering, fields)
    })
}

pub fn choice_of(fields: &[&str]) -> Choice {
    let fields = fields.iter().map(|&name| name.to_owned()).collect();
    Choice {
        what: What::Table("daily".to_owned()),
        matchers: Vec::new(),
        fields,
        qualities: Default::default(),
    }
}

pub fn unbounded() -> Bounds {
    Bounds {
        limits: Limits::NONE,
        now: i64::MAX / 2,
        archive: None,
    }
}

/// Readings from the start of October, at distinct times that often fall on the hour.
pub fn readings(values: impl Strategy<Value = f64>) -> impl Strategy<Value = Vec<Reading>> {
    let minutes = prop_oneof![4 => Just(15), 2 => 1..50i64, 1 => 60..400i64];
    prop::collection::vec((minutes, values), 0..40).prop_map(|steps| {
        let mut time = OCTOBER;
        let reading = |(minutes, value): (i64, f64)| {
            time += minutes * MINUTE;
            Reading { time, value }
        };
        steps.into_iter().map(reading).collect()
    })
}

/// Whole numbers, so that sums are exact and ties are common.
pub fn small_values() -> impl Strategy<Value = f64> {
    (-3..20).prop_map(f64::from)
}

pub fn roll_up(readings: &[Reading], is_circular: bool) -> Vec<Hour> {
    let mut hours = Hours::new(is_circular);
    hours.add_readings(readings);
    hours.finish()
}

/// Every hour of the first day of October, as the job rolls these readings up.
pub fn first_day(readings: &[Reading], is_circular: bool) -> Vec<Hour> {
    let rolled = roll_up(readings, is_circular);
    let hour = |number: i64| {
        let start = OCTOBER + number * HOUR;
        let found = rolled.iter().find(|hour| hour.start == start).cloned();
        found.unwrap_or(Hour {
            start,
            ..Hour::default()
        })
    };
    (0..24).map(hour).collect()
}
