//! The readings of an hour that the judge looks at: the ends of its rising runs.
//!
//! Nearly every hour of a meter is one run, whose ends its rollup has anyway. Any other keeps its marks
//! in a trace. Raw rows are reduced to the same marks, so both are judged alike.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::kind::MeterKind;
use crate::readings::Reading;
use crate::readings::hour::Hour;
use crate::readings::summary::Extremes;
use crate::time::HOUR;

/// An hour that needs more is judged by its extremes.
const MOST_MARKS: usize = 16;
/// A rise is a run of its own if it is this many times the rest of its run, and this share of the
/// reading.
const OUTSIZE: f64 = 10.0;
const LEAST_JUMP: f64 = 1e-3;
/// A fall of more than this share of the reading is large.
const LARGE_FALL: f64 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mark {
    pub time: i64,
    pub value: f64,
    /// The readings between the mark before and this one.
    pub skipped: u32,
    /// The use since the mark before, for a counter whose resets in between are no marks.
    pub gain: Option<f64>,
}

impl Mark {
    pub fn new(Reading { time, value }: Reading, skipped: usize) -> Self {
        Self {
            time,
            value,
            skipped: skipped.try_into().unwrap_or(u32::MAX),
            gain: None,
        }
    }
}

/// A reading's time is in milliseconds from the hour's start.
#[derive(Serialize, Deserialize)]
struct Trace {
    /// The hour's count and sum. They show whether another writer has since replaced the row.
    of: (i64, f64),
    /// Each with the number of readings skipped before it.
    #[serde(default)]
    marks: Vec<(i64, f64, u32)>,
    /// Format 2 kept the first and the last readings instead, and the use of a counter that resets.
    #[serde(default, skip_serializing)]
    head: Vec<(i64, f64)>,
    #[serde(default, skip_serializing)]
    tail: Vec<(i64, f64)>,
    #[serde(default, skip_serializing)]
    resetting: Option<f64>,
}

pub fn is_large_fall(before: f64, after: f64) -> bool {
    before - after > LARGE_FALL * before.abs()
}

/// `None` without two readings.
pub fn use_with_resets(readings: &[Reading]) -> Option<f64> {
    let step = |pair: &[Reading]| {
        let (before, after) = (pair[0].value, pair[1].value);
        if is_large_fall(before, after) {
            after
        } else {
            after - before
        }
    };
    readings.windows(2).map(step).reduce(|sum, step| sum + step)
}

fn ends_of_runs(readings: &[Reading], marks: &mut Vec<Mark>) {
    for run in readings.chunk_by(|before, after| after.value >= before.value) {
        let (before, after) = run.split_at(outsize_rise(run).unwrap_or(0));
        for part in [before, after] {
            marks.extend(part.first().map(|&first| Mark::new(first, 0)));
            if let [_, between @ .., last] = part {
                marks.push(Mark::new(*last, between.len()));
            }
        }
    }
}

/// The index of the reading at which a run jumps, if it does.
fn outsize_rise(run: &[Reading]) -> Option<usize> {
    let top = run.last()?.value;
    let whole = top - run[0].value;
    let least = (whole * OUTSIZE / (OUTSIZE + 1.0)).max(LEAST_JUMP * top.abs());
    (1..run.len()).find(|&index| run[index].value - run[index - 1].value > least)
}

/// For an hour of which only some readings are known. The rest are taken to lie before its last.
fn of_known(extremes: &Extremes, count: i64, mut known: Vec<Reading>, marks: &mut Vec<Mark>) {
    let Extremes {
        first,
        last,
        min,
        max,
    } = *extremes;
    marks.push(Mark::new(first, 0));
    if count < 2 {
        return;
    }
    let is_inner = |reading: &Reading| reading.value != first.value && reading.value != last.value;
    known.retain(|reading| *reading != first && *reading != last);
    known.extend([min, max].into_iter().filter(is_inner));
    known.sort_by_key(|reading| reading.time);
    known.dedup();
    marks.extend(known.iter().map(|&reading| Mark::new(reading, 0)));
    marks.push(Mark::new(
        last,
        (count as usize).saturating_sub(known.len() + 2),
    ));
}

/// For an hour of a counter whose resets are no marks. Returns whether its use shows any.
fn of_resets(
    extremes: &Extremes,
    count: i64,
    increase: Option<f64>,
    marks: &mut Vec<Mark>,
) -> bool {
    let rise = extremes.last.value - extremes.first.value;
    let gain = increase
        .filter(|increase| count > 2 && (increase - rise).abs() > 1e-9 * extremes.max.value.abs());
    if gain.is_some() {
        let last = Mark {
            gain,
            ..Mark::new(extremes.last, count as usize - 2)
        };
        marks.extend([Mark::new(extremes.first, 0), last]);
    }
    gain.is_some()
}

/// Appends the marks of one hour's readings.
pub fn of_readings(readings: &[Reading], kind: MeterKind, marks: &mut Vec<Mark>) {
    let start = marks.len();
    ends_of_runs(readings, marks);
    if marks.len() - start > MOST_MARKS
        && let Some(extremes) = Extremes::of(readings)
    {
        marks.truncate(start);
        let gain = use_with_resets(readings).filter(|_| kind == MeterKind::Resetting);
        if !of_resets(&extremes, readings.len() as i64, gain, marks) {
            of_known(&extremes, readings.len() as i64, Vec::new(), marks);
        }
    }
}

/// Appends the marks of an hour that has readings.
#[inline]
pub fn of_hour(hour: &Hour, kind: MeterKind, marks: &mut Vec<Mark>) {
    let (count, extremes) = (hour.summary.count, &hour.summary.extremes);
    let reading = |offset: i64, value: f64| Reading {
        time: hour.start + offset,
        value,
    };
    let trace = parsed_trace(hour);
    if let Some(trace) = trace.as_ref().filter(|trace| !trace.marks.is_empty()) {
        let traced = trace.marks.iter();
        return marks.extend(
            traced.map(|&(offset, value, skipped)| {
                Mark::new(reading(offset, value), skipped as usize)
            }),
        );
    }
    let increase = trace
        .as_ref()
        .and_then(|trace| trace.resetting)
        .or(hour.increase);
    if kind == MeterKind::Resetting && of_resets(extremes, count, increase, marks) {
        return;
    }
    let known = trace
        .iter()
        .flat_map(|trace| trace.head.iter().chain(&trace.tail));
    of_known(
        extremes,
        count,
        known
            .map(|&(offset, value)| reading(offset, value))
            .collect(),
        marks,
    );
}

fn parsed_trace(hour: &Hour) -> Option<Trace> {
    let trace: Trace = serde_json::from_str(hour.trace.as_ref()?).ok()?;
    let Extremes { first, last, .. } = hour.summary.extremes;
    let is_inside = |offset: i64| {
        (0..HOUR).contains(&offset) && (first.time..=last.time).contains(&(hour.start + offset))
    };
    let offsets = trace
        .head
        .iter()
        .chain(&trace.tail)
        .map(|&(offset, _)| offset);
    let is_sound = offsets
        .chain(trace.marks.iter().map(|mark| mark.0))
        .all(is_inside)
        && trace.marks.is_sorted_by_key(|mark| mark.0);
    (is_sound && trace.of == (hour.summary.count, hour.summary.sum)).then_some(trace)
}

/// `None` if the hour gives the marks of its readings without one, or has too many.
pub fn trace_of(hour: &Hour, readings: &[Reading]) -> Option<Arc<str>> {
    let (mut marks, mut untraced) = (Vec::new(), Vec::new());
    ends_of_runs(readings, &mut marks);
    of_hour(hour, MeterKind::Resetting, &mut untraced);
    if marks.len() > MOST_MARKS || marks == untraced {
        return None;
    }
    let marks = marks
        .iter()
        .map(|mark| (mark.time - hour.start, mark.value, mark.skipped))
        .collect();
    let trace = Trace {
        of: (hour.summary.count, hour.summary.sum),
        marks,
        head: Vec::new(),
        tail: Vec::new(),
        resetting: None,
    };
    serde_json::to_string(&trace).ok().map(Arc::from)
}
