//! Gradient-boosted trees, on one thread.

use forust_ml::objective::ObjectiveType;
use forust_ml::{GradientBooster, Matrix};

use super::numbers::{mean, root_mean_square};
use crate::answer::error::{Error, Result};

// On real buildings, twice as many trees at half the rate gain under 1%.
const TREES: usize = 16;
const LEARNING_RATE: f32 = 0.28;
const DEPTH: usize = 4;
const BINS: u16 = 32;
const FEWEST_ROWS_OF_A_LEAF: f32 = 20.0;

/// A column for each feature. They are equally long, and every value is finite.
pub type Features = Vec<Vec<f64>>;

pub struct Trees {
    /// `None` if the targets are all the same.
    booster: Option<GradientBooster>,
    /// The booster works in single precision, so it learns targets of mean 0 and spread 1.
    centre: f64,
    spread: f64,
}

impl Trees {
    /// There must be a row. A weight of 1 is an ordinary row's.
    pub fn fit(features: &Features, targets: &[f64], weights: &[f64]) -> Result<Self> {
        let centre = mean(targets.iter().copied());
        let spread = root_mean_square(targets.iter().map(|target| target - centre));
        let mut trees = Self {
            booster: None,
            centre,
            spread,
        };
        if spread.is_normal() {
            let scaled: Vec<f64> = targets
                .iter()
                .map(|target| (target - centre) / spread)
                .collect();
            let mut booster = GradientBooster::default()
                .set_objective_type(ObjectiveType::SquaredLoss)
                .set_iterations(TREES)
                .set_learning_rate(LEARNING_RATE)
                .set_max_depth(DEPTH)
                .set_nbins(BINS)
                .set_min_leaf_weight(FEWEST_ROWS_OF_A_LEAF)
                .set_parallel(false);
            let values = features.concat();
            let matrix = Matrix::new(&values, targets.len(), features.len());
            booster
                .fit(&matrix, &scaled, weights, None)
                .map_err(Error::internal)?;
            trees.booster = Some(booster);
        }
        Ok(trees)
    }

    pub fn predict(&self, features: &Features) -> Vec<f64> {
        let rows = features.first().map_or(0, Vec::len);
        let Some(booster) = self.booster.as_ref().filter(|_| rows > 0) else {
            return vec![self.centre; rows];
        };
        let values = features.concat();
        let scaled = booster.predict(&Matrix::new(&values, rows, features.len()), false);
        scaled
            .iter()
            .map(|value| self.centre + self.spread * value)
            .collect()
    }
}
