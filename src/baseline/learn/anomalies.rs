//! The stretches of hours that are not normal.

use super::runs::{Run, runs_of, unusual_flat_runs, unusual_silences};
use crate::baseline::findings::{AnomalyKind, Prediction};

/// One hour in a hundred leaves the band by chance, so it takes this many in a row.
const FEWEST_HOURS_OUTSIDE: usize = 3;
/// Stretches of one kind with only this many hours between them are one.
const LONGEST_LULL: usize = 3;

/// Hours that have ended: the history, and from `from` on those that are judged.
pub struct Observed<'a> {
    pub values: &'a [f64],
    pub is_silent: &'a [bool],
    pub from: usize,
}

/// Each is given in hours from `from`. They are sorted, and hours of a stuck sensor are not also
/// high or low.
pub fn find(observed: &Observed<'_>, predictions: &[Prediction]) -> Vec<(Run, AnomalyKind)> {
    let from = observed.from;
    if from >= observed.values.len() {
        return Vec::new();
    }
    let clipped = |run: Run| run.start.saturating_sub(from)..run.end - from;
    let mut judged = observed.values[from..].to_vec();
    let mut found = Vec::new();
    for run in unusual_silences(observed.is_silent, from) {
        found.push((clipped(run), AnomalyKind::Silent));
    }
    for run in unusual_flat_runs(observed.values, from)
        .into_iter()
        .map(clipped)
    {
        judged[run.clone()].fill(f64::NAN);
        found.push((run, AnomalyKind::Stuck));
    }
    let above = outside(&judged, predictions, |value, band| value - band.high);
    found.extend(above.into_iter().map(|run| (run, AnomalyKind::High)));
    let below = outside(&judged, predictions, |value, band| band.low - value);
    found.extend(below.into_iter().map(|run| (run, AnomalyKind::Low)));
    found.sort_by_key(|(run, _)| run.start);
    found
}

/// The stretches on one side of the band. A single hour counts if it is a whole band beyond it.
fn outside(
    values: &[f64],
    predictions: &[Prediction],
    excess: fn(f64, &Prediction) -> f64,
) -> Vec<Run> {
    // A series that reports every few hours is judged by its hours with a value.
    let hours: Vec<usize> = (0..values.len())
        .filter(|&hour| !values[hour].is_nan())
        .collect();
    let beyond = |&hour: &usize| excess(values[hour], &predictions[hour]);
    let is_far = |hour: &usize| beyond(hour) > predictions[*hour].high - predictions[*hour].low;
    let is_outside: Vec<bool> = hours.iter().map(|hour| beyond(hour) > 0.0).collect();
    let mut stretches: Vec<Run> = Vec::new();
    for run in runs_of(&is_outside) {
        let run = &hours[run];
        if run.len() < FEWEST_HOURS_OUTSIDE && !run.iter().any(is_far) {
            continue;
        }
        for &hour in run {
            match stretches.last_mut() {
                Some(last) if hour - last.end <= LONGEST_LULL => last.end = hour + 1,
                _ => stretches.push(hour..hour + 1),
            }
        }
    }
    stretches
}
