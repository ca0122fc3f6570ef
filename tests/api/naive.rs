//! The contract's definitions, computed in the plainest way over all of a series' rows.

use chrono::{Datelike, TimeZone, Timelike};
use chrono_tz::Tz;
use serde_json::{Value, json};

use crate::harness::*;

pub type Reading = (i64, f64);

/// Every zone's offsets, and every step that the tests use, are multiples of this.
const TICK: i64 = 15 * MINUTE;

fn starts_window(time: i64, step: &str, tz: Tz) -> bool {
    let local = |time| tz.timestamp_millis_opt(time).unwrap();
    let days = |time| i64::from(local(time).num_days_from_ce()) - 719_163;
    let period = |time| match step {
        "1d" => days(time),
        "2d" => days(time) / 2,
        "1w" => local(time).iso_week().week().into(),
        _ => local(time).month().into(),
    };
    match step {
        "15m" => true,
        "1h" | "2h" | "6h" => {
            local(time).minute() == 0 && local(time).hour() % step[..1].parse::<u32>().unwrap() == 0
        }
        _ => period(time) != period(time - TICK),
    }
}

pub fn window_starts(from: i64, to: i64, step: &str, tz: Tz) -> Vec<i64> {
    if step == "all" {
        return vec![from];
    }
    let first = (0..)
        .map(|back| from / TICK * TICK - back * TICK)
        .find(|&time| starts_window(time, step, tz))
        .unwrap();
    (first..to)
        .step_by(TICK as usize)
        .filter(|&time| starts_window(time, step, tz))
        .collect()
}

/// The use from one time to another by a meter that has no fault, and the time that its readings
/// cover. Between two readings it runs evenly.
fn use_between(readings: &[Reading], from: i64, to: i64) -> Option<(f64, f64)> {
    let (from, to) = (from.max(readings.first()?.0), to.min(readings.last()?.0));
    let level = |time: i64| {
        let after = readings.partition_point(|reading| reading.0 < time).max(1);
        let (a, b) = (readings[after - 1], readings[after]);
        a.1 + (b.1 - a.1) * (time - a.0) as f64 / (b.0 - a.0) as f64
    };
    (from < to).then(|| (level(to) - level(from), (to - from) as f64))
}

/// `readings` are those near the window, and `all` the whole series. Each holds for a day at most.
pub fn statistics(readings: &[Reading], all: &[Reading], from: i64, to: i64) -> Value {
    let values: Vec<f64> = readings
        .iter()
        .filter(|(time, _)| (from..to).contains(time))
        .map(|reading| reading.1)
        .collect();
    let count = values.len() as f64;
    let sum = values.iter().copied().reduce(|a, b| a + b);
    let mean = sum.map(|sum| sum / count);
    let mut area = 0.0;
    let mut held = 0.0;
    for (index, &(time, value)) in readings.iter().enumerate() {
        let until = readings
            .get(index + 1)
            .map_or(i64::MAX, |next| next.0)
            .min(time + DAY);
        let millis = (until.min(to) - time.max(from)).max(0) as f64;
        area += value * millis;
        held += millis;
    }
    let squares = |mean: f64| {
        values
            .iter()
            .map(|value| (value - mean).powi(2))
            .sum::<f64>()
    };
    let used = use_between(all, from, to);
    json!({
        "count": count, "sum": sum, "mean": mean, "first": values.first(), "last": values.last(),
        "min": values.iter().copied().reduce(f64::min), "max": values.iter().copied().reduce(f64::max),
        "stddev": mean.filter(|_| count > 1.0).map(|mean| (squares(mean) / (count - 1.0)).sqrt()),
        "time_mean": (held > 0.0).then(|| area / held),
        "increase": used.map(|(amount, _)| amount),
        "rate": used.map(|(amount, millis)| amount / millis * HOUR as f64),
    })
}

/// `ts` and `value` of an M4 line.
pub fn line(
    readings: &[Reading],
    (from, to): (i64, i64),
    step: i64,
    gap: i64,
    has_edges: bool,
) -> (Value, Value) {
    let inside: Vec<Reading> = readings
        .iter()
        .copied()
        .filter(|(time, _)| (from..to).contains(time))
        .collect();
    let before = readings
        .iter()
        .rfind(|(time, _)| has_edges && (from - DAY..from).contains(time));
    let after = readings
        .iter()
        .find(|(time, _)| has_edges && (to..to + DAY).contains(time));
    let columns = before
        .map(std::slice::from_ref)
        .into_iter()
        .chain(inside.chunk_by(|a, b| a.0 / step == b.0 / step));
    let mut points: Vec<(i64, Option<f64>)> = Vec::new();
    for column in columns.chain(after.map(std::slice::from_ref)) {
        if let Some(&(last, _)) = points.last().filter(|last| column[0].0 - last.0 > gap) {
            points.push((last + 1, None));
        }
        let lowest = column
            .iter()
            .position(|a| column.iter().all(|b| a.1 <= b.1))
            .unwrap();
        let highest = column
            .iter()
            .position(|a| column.iter().all(|b| a.1 >= b.1))
            .unwrap();
        let chosen = (0..column.len())
            .filter(|index| [0, lowest, highest, column.len() - 1].contains(index));
        points.extend(chosen.map(|index| (column[index].0, Some(column[index].1))));
    }
    (
        points.iter().map(|point| point.0).collect(),
        points.iter().map(|point| point.1).collect(),
    )
}

/// The great-circle distance between two latitudes and longitudes, by way of their chord.
pub fn metres(a: (f64, f64), b: (f64, f64)) -> f64 {
    let unit = |(lat, lon): (f64, f64)| {
        let (lat, lon) = (lat.to_radians(), lon.to_radians());
        [lat.cos() * lon.cos(), lat.cos() * lon.sin(), lat.sin()]
    };
    let chord = unit(a)
        .iter()
        .zip(unit(b))
        .map(|(a, b)| (a - b).powi(2))
        .sum::<f64>()
        .sqrt();
    2.0 * 6_371_008.8 * (chord / 2.0).asin()
}
