//! Statistics of some values, with PromQL's rules for NaN and the infinities. There is at least
//! one.

use std::cmp::Ordering;

/// It carries the rounding error along, so small terms survive beside huge ones.
pub fn sum(values: impl Iterator<Item = f64>) -> f64 {
    let mut total = 0.0_f64;
    let mut lost = 0.0;
    for value in values {
        let next = total + value;
        lost += if total.abs() >= value.abs() {
            (total - next) + value
        } else {
            (value - next) + total
        };
        total = next;
    }
    if total.is_finite() {
        total + lost
    } else {
        total
    }
}

pub fn mean(values: impl ExactSizeIterator<Item = f64> + Clone) -> f64 {
    let count = values.len() as f64;
    let total = sum(values.clone());
    // A sum can overflow where its mean does not.
    if total.is_finite() {
        total / count
    } else {
        sum(values.map(|value| value / count))
    }
}

/// Of the whole population.
pub fn variance(values: impl ExactSizeIterator<Item = f64> + Clone) -> f64 {
    // Distances from one of the values are exactly zero where all are equal.
    let origin = values.clone().next().unwrap_or_default();
    let distances = values.map(move |value| value - origin);
    let centre = mean(distances.clone());
    mean(distances.map(move |distance| (distance - centre).powi(2)))
}

/// A NaN is the least or the greatest only if there is nothing else.
pub fn min(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(f64::NAN, f64::min)
}

pub fn max(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(f64::NAN, f64::max)
}

/// Ascending or descending, with NaN last either way.
pub fn order(a: f64, b: f64, is_descending: bool) -> Ordering {
    match a.partial_cmp(&b) {
        Some(ascending) if is_descending => ascending.reverse(),
        Some(ascending) => ascending,
        None => a.is_nan().cmp(&b.is_nan()),
    }
}

pub fn quantile(share: f64, values: impl Iterator<Item = f64>) -> f64 {
    if !(0.0..=1.0).contains(&share) {
        return share * f64::INFINITY;
    }
    let mut sorted: Vec<f64> = values.collect();
    // Here a NaN counts as the least.
    sorted.sort_by(|&a, &b| order(b, a, true));
    let place = share * sorted.len().saturating_sub(1) as f64;
    let at = |index: usize| {
        sorted
            .get(index)
            .or(sorted.last())
            .copied()
            .unwrap_or(f64::NAN)
    };
    at(place as usize) * (1.0 - place.fract()) + at(place as usize + 1) * place.fract()
}
