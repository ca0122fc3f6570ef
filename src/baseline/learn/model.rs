//! What is normal for a series: the trees and the plain profile, blended by their held-out errors.

use std::ops::Range;

use super::band::Band;
use super::held_out::{HeldOutError, set_odd_days_apart, values};
use super::hours::{Conditions, DAY, Driver, with_values};
use super::numbers::{mean, percentiles, root_mean_square};
use super::profile::Profile;
use super::weather_model::WeatherModel;
use crate::answer::error::Result;
use crate::baseline::findings::{FEWEST_DAYS, ModelKind, ModelSummary, Prediction};

/// A series that reports only now and then needs this many hours too.
const FEWEST_HOURS: usize = 100;
const MOST_WEEKS_OF_A_FOLD: usize = 4;
/// A driver must be known in this share of the last four weeks' hours with a value.
const LEAST_DRIVER_SHARE: f64 = 0.25;
/// The trees win more often than the held-out weeks alone would say, since they have more to learn
/// from afterwards.
const FAVOUR_TO_TREES: f64 = 1.5;
const NEGLIGIBLE_SHARE: f64 = 0.05;

/// The two ways to predict, learned from the same hours.
struct Candidates {
    profile: Profile,
    weather: Option<WeatherModel>,
}

/// What each candidate says of an hour. That of the trees is NaN where a driver is missing.
#[derive(Clone, Copy)]
struct Guess {
    hour: usize,
    of_profile: f64,
    of_trees: f64,
}

impl Guess {
    fn blended(self, share_of_trees: f64) -> f64 {
        if self.of_trees.is_nan() {
            return self.of_profile;
        }
        self.of_profile + share_of_trees * (self.of_trees - self.of_profile)
    }
}

impl Candidates {
    fn guesses(&self, conditions: Conditions<'_>, hours: &[usize]) -> Vec<Guess> {
        let of_trees = match &self.weather {
            Some(model) => model.predict(conditions, hours),
            None => vec![f64::NAN; hours.len()],
        };
        let guess = |(&hour, of_trees): (&usize, f64)| Guess {
            hour,
            of_profile: self.profile.at(conditions.slots[hour]),
            of_trees,
        };
        hours.iter().zip(of_trees).map(guess).collect()
    }
}

pub struct Baseline {
    candidates: Candidates,
    share_of_trees: f64,
    band: Band,
    /// For an hour that lacks a driver, and so has only the profile.
    band_of_profile: Band,
    /// What has never been negative is not expected to be.
    least: f64,
    pub summary: ModelSummary,
}

/// The start of each stretch of 24 hours that has a value, counted back from the end, newest first.
fn days_with_values(history: &[f64]) -> Vec<usize> {
    let mut days: Vec<usize> = with_values(history, 0..history.len())
        .rev()
        .map(|hour| {
            history
                .len()
                .saturating_sub((history.len() - hour).next_multiple_of(DAY))
        })
        .collect();
    days.dedup();
    days
}

/// The stretches that are held out, each from all that came before it. `None` if there is too
/// little history.
fn folds(history: &[f64]) -> Option<Vec<Range<usize>>> {
    let days = days_with_values(history);
    if days.len() < FEWEST_DAYS || with_values(history, 0..history.len()).count() < FEWEST_HOURS {
        return None;
    }
    let days_of_fold = 7 * (days.len() / 28).clamp(1, MOST_WEEKS_OF_A_FOLD);
    let last = days[days_of_fold - 1]..history.len();
    let has_room = days.len() >= 3 * days_of_fold;
    let before = has_room.then(|| days[2 * days_of_fold - 1]..last.start);
    Some(before.into_iter().chain([last]).collect())
}

/// Pulls wild readings in, so that one of them cannot outweigh a year.
fn tamed(history: &[f64]) -> Vec<f64> {
    let [low, high] = percentiles(history.iter().copied(), [0.5, 99.5]);
    let span = high - low;
    let tame = |&value: &f64| {
        if value.is_nan() {
            value
        } else {
            value.max(low - span).min(high + span)
        }
    };
    history.iter().map(tame).collect()
}

fn without(history: &[f64], hours: &[HeldOutError]) -> Vec<f64> {
    let mut rest = history.to_vec();
    for left_out in hours {
        rest[left_out.hour] = f64::NAN;
    }
    rest
}

/// An error below this is none, even for a series that has repeated itself exactly.
fn resolution(history: &[f64]) -> f64 {
    let level = mean(history.iter().copied());
    let spread = root_mean_square(history.iter().map(|value| value - level));
    (0.01 * spread).max(1e-9 * level.abs()).max(1e-12)
}

fn share_of_trees(held_out: &[Guess], history: &[f64]) -> f64 {
    let compared = || held_out.iter().filter(|guess| !guess.of_trees.is_nan());
    let error = |share: f64| {
        root_mean_square(compared().map(|guess| history[guess.hour] - guess.blended(share)))
    };
    // At equal errors this is a half, and at a fifth more for the trees a third.
    let by_errors = 1.0 / (1.0 + (error(1.0) / error(0.0)).powi(4));
    let share = FAVOUR_TO_TREES * by_errors;
    if share.is_nan() || share < NEGLIGIBLE_SHARE {
        0.0
    } else if share > 1.0 - NEGLIGIBLE_SHARE {
        1.0
    } else {
        share
    }
}

/// Whether enough is known of a driver to learn its effect on a series, and to test that.
pub fn can_explain(driver: &Driver, history: &[f64]) -> bool {
    let recent = with_values(history, 0..history.len()).rev().take(28 * DAY);
    let recent: Vec<usize> = recent.collect();
    let known = recent.iter().filter(|&&hour| driver.is_known(hour)).count();
    known as f64 >= LEAST_DRIVER_SHARE * recent.len() as f64
}

impl Baseline {
    /// It looks at no hour of `conditions` beyond `history`. `None` if that is too little.
    pub fn learn(history: &[f64], conditions: Conditions<'_>) -> Result<Option<Self>> {
        let Some(folds) = folds(history) else {
            return Ok(None);
        };
        let history = &tamed(history);
        let mut held_out = Vec::new();
        for fold in folds {
            let before = &history[..fold.start];
            let candidates = Candidates {
                profile: Profile::fit(before, conditions),
                weather: WeatherModel::fit(before, conditions)?,
            };
            let hours: Vec<usize> = with_values(history, fold).collect();
            held_out.extend(candidates.guesses(conditions, &hours));
        }
        let share = share_of_trees(&held_out, history);
        let errors_with = |share: f64| -> Vec<HeldOutError> {
            let error = |guess: &Guess| HeldOutError {
                hour: guess.hour,
                slot: conditions.slots[guess.hour].into(),
                error: history[guess.hour] - guess.blended(share),
            };
            held_out.iter().map(error).collect()
        };
        let errors = errors_with(share);
        let resolution = resolution(history);
        let sorted = set_odd_days_apart(&errors);
        let band = Band::fit(&sorted.of_ordinary_days, resolution);
        let of_profile = set_odd_days_apart(&errors_with(0.0));
        let weather = if share > 0.0 {
            WeatherModel::fit(&without(history, &sorted.of_odd_days), conditions)?
        } else {
            None
        };
        let is_never_negative = !history.iter().any(|&value| value < 0.0);
        Ok(Some(Self {
            summary: ModelSummary {
                kind: match share {
                    0.0 => ModelKind::Median,
                    1.0 => ModelKind::Trees,
                    _ => ModelKind::Blend,
                },
                hours: with_values(history, 0..history.len()).count(),
                rmse: root_mean_square(values(&errors)),
                band: band.mean_width(),
            },
            candidates: Candidates {
                profile: Profile::fit(history, conditions),
                weather,
            },
            share_of_trees: share,
            band,
            band_of_profile: Band::fit(&of_profile.of_ordinary_days, resolution),
            least: if is_never_negative {
                0.0
            } else {
                f64::NEG_INFINITY
            },
        }))
    }

    /// `conditions` must start with those that it learned from.
    pub fn predict(&self, conditions: Conditions<'_>, hours: Range<usize>) -> Vec<Prediction> {
        let hours: Vec<usize> = hours.collect();
        let predict = |guess: Guess| {
            let band = if guess.of_trees.is_nan() {
                &self.band_of_profile
            } else {
                &self.band
            };
            let expected = guess.blended(self.share_of_trees).max(self.least);
            let (low, high) = band.around(expected, conditions.slots[guess.hour].into());
            Prediction {
                expected,
                low: low.max(self.least),
                high,
            }
        };
        let guesses = self.candidates.guesses(conditions, &hours);
        guesses.into_iter().map(predict).collect()
    }
}
