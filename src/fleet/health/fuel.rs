//! The fuel that a vehicle's work should need.
//!
//! Tanks and engines differ, so a day's fuel is the vehicle's own *thirst* times the day's *effort*.
//! Effort is learned from the whole fleet: kilometres and idling, corrected by trees.

use super::indicators::{ExcessFuel, FuelHistory, WorkDay, Yardstick};
use crate::answer::error::Result;
use crate::baseline::learn::numbers::{median, root_mean_square};
use crate::baseline::learn::trees::{Features, Trees};

/// A first guess, which the trees correct: an hour's idling burns what this many kilometres do.
const KM_OF_AN_IDLE_HOUR: f64 = 10.0;
const MOST_TRAINING_DAYS: usize = 30_000;
/// Over less of a tank than this, in percent, the gauge's errors swamp any excess.
const LEAST_FUEL: f64 = 20.0;
const FEWEST_EARLIER_DAYS: usize = 7;
/// An excess is clear if it is this large, and this many standard errors.
const CLEAR_EXCESS: f64 = 0.12;
const CLEAR_ERRORS: f64 = 3.0;
const FEWEST_PEERS: usize = 4;
const MOST_PEERS: usize = 100;
/// Peers' mean speeds differ by less than this factor.
const LIKE_SPEED: f64 = 1.3;
/// Peers are a yardstick only if their thirsts spread less than this.
const WIDEST_PEER_SPREAD: f64 = 0.05;
/// A vehicle this much thirstier than its peers is taken for another kind.
const ANOTHER_KIND: f64 = 1.45;
/// The standard deviation of a normal distribution, in median deviations.
const MEDIAN_DEVIATIONS: f64 = 1.483;

fn plain_effort(day: &WorkDay) -> f64 {
    day.km + KM_OF_AN_IDLE_HOUR * day.idle_h
}

fn fuel_of(days: &[WorkDay]) -> f64 {
    days.iter().map(|day| day.fuel_pct).sum()
}

fn median_thirst(days: &[WorkDay], efforts: &[f64]) -> f64 {
    median(
        days.iter()
            .zip(efforts)
            .map(|(day, effort)| day.fuel_pct / effort),
    )
}

/// A true excess shows on most days, and not only in the total.
fn is_clear(share: f64, everyday_share: f64, error: f64) -> bool {
    share >= CLEAR_EXCESS.max(CLEAR_ERRORS * error) && everyday_share >= share / 2.0
}

fn features(days: &[WorkDay]) -> Features {
    let speed = |day: &WorkDay| day.km / day.moving_h.max(0.01);
    vec![
        days.iter().map(|day| day.km).collect(),
        days.iter().map(speed).collect(),
        days.iter()
            .map(|day| day.idle_h / plain_effort(day))
            .collect(),
    ]
}

impl FuelHistory {
    fn has_own_past(&self) -> bool {
        self.earlier.len() >= FEWEST_EARLIER_DAYS && fuel_of(&self.earlier) >= LEAST_FUEL
    }
}

/// How a day's fuel differs from its plain effort, for a vehicle of any thirst.
struct Effort(Option<Trees>);

impl Effort {
    /// It learns from earlier days alone, so a recent fault is never taken for normal.
    fn learn(fleet: &[FuelHistory]) -> Result<Self> {
        let mut samples: Vec<(WorkDay, f64)> = Vec::new();
        for vehicle in fleet.iter().filter(|vehicle| vehicle.has_own_past()) {
            let days = &vehicle.earlier;
            let thirst = fuel_of(days) / days.iter().map(plain_effort).sum::<f64>();
            samples.extend(days.iter().map(|day| (*day, thirst * plain_effort(day))));
        }
        if samples.is_empty() {
            return Ok(Self(None));
        }
        let step = samples.len().div_ceil(MOST_TRAINING_DAYS);
        let (days, plain): (Vec<WorkDay>, Vec<f64>) = samples.into_iter().step_by(step).unzip();
        let ratio = |(day, plain): (&WorkDay, &f64)| (day.fuel_pct / plain).clamp(-2.0, 4.0);
        let ratios: Vec<f64> = days.iter().zip(&plain).map(ratio).collect();
        // The gauge errs alike on long and short days, so a short day's ratio says little.
        let usual = median(plain.iter().copied());
        let weights: Vec<f64> = plain
            .iter()
            .map(|plain| (plain / usual).clamp(0.01, 3.0))
            .collect();
        Ok(Self(Some(Trees::fit(&features(&days), &ratios, &weights)?)))
    }

    fn of(&self, days: &[WorkDay]) -> Vec<f64> {
        let corrections = match &self.0 {
            Some(trees) => trees.predict(&features(days)),
            None => vec![1.0; days.len()],
        };
        let corrected =
            |(day, correction): (&WorkDay, f64)| plain_effort(day) * correction.max(0.1);
        days.iter().zip(corrections).map(corrected).collect()
    }
}

/// A vehicle that has lately done enough work to be judged.
struct Measured<'a> {
    kind: Option<&'a str>,
    speed: f64,
    /// Of the recent days.
    thirst: f64,
    /// The same on its median day, which one misread refuel cannot move.
    everyday_thirst: f64,
    against_own_past: Option<ExcessFuel>,
}

fn measure<'a>(vehicle: &'a FuelHistory, effort: &Effort) -> Option<Measured<'a>> {
    let recent = &vehicle.recent;
    if fuel_of(recent) < LEAST_FUEL {
        return None;
    }
    let recent_efforts = effort.of(recent);
    let recent_effort: f64 = recent_efforts.iter().sum();
    let everyday_thirst = median_thirst(recent, &recent_efforts);
    let thirst = fuel_of(recent) / recent_effort;
    let against_own_past = vehicle.has_own_past().then(|| {
        let efforts = effort.of(&vehicle.earlier);
        let earlier_effort: f64 = efforts.iter().sum();
        let usual = fuel_of(&vehicle.earlier) / earlier_effort;
        let errors = vehicle.earlier.iter().zip(&efforts);
        let of_a_day = root_mean_square(errors.map(|(day, effort)| day.fuel_pct - usual * effort));
        let error_of =
            |days: usize, effort: f64| of_a_day * (days as f64).sqrt() / (usual * effort);
        let error =
            error_of(recent.len(), recent_effort).hypot(error_of(efforts.len(), earlier_effort));
        let share = thirst / usual - 1.0;
        let everyday_share = everyday_thirst / median_thirst(&vehicle.earlier, &efforts) - 1.0;
        ExcessFuel {
            share,
            yardstick: Yardstick::OwnPast,
            is_clear: is_clear(share, everyday_share, error),
        }
    });
    let moving_h: f64 = recent.iter().map(|day| day.moving_h).sum();
    Some(Measured {
        kind: vehicle.kind.as_deref(),
        speed: recent.iter().map(|day| day.km).sum::<f64>() / moving_h,
        thirst,
        everyday_thirst,
        against_own_past,
    })
}

/// `None` unless enough vehicles of its kind do like work, and agree with each other.
fn against_peers(own: &Measured<'_>, fleet: &[Option<Measured<'_>>]) -> Option<ExcessFuel> {
    let is_peer = |other: &&Measured<'_>| {
        let is_as_fast = (other.speed / own.speed).ln().abs() < LIKE_SPEED.ln();
        !std::ptr::eq(*other, own) && other.kind == own.kind && is_as_fast
    };
    let peers = fleet.iter().flatten().filter(is_peer).take(MOST_PEERS);
    let thirsts: Vec<f64> = peers.map(|peer| peer.thirst).collect();
    let usual = median(thirsts.iter().copied());
    let spread =
        MEDIAN_DEVIATIONS * median(thirsts.iter().map(|thirst| (thirst / usual - 1.0).abs()));
    let ratio = own.thirst / usual;
    if thirsts.len() < FEWEST_PEERS
        || spread > WIDEST_PEER_SPREAD
        || ratio.ln().abs() > ANOTHER_KIND.ln()
    {
        return None;
    }
    let share = ratio - 1.0;
    let is_clear = is_clear(share, own.everyday_thirst / usual - 1.0, spread);
    // Several vehicles that are all as thirsty are likelier to be another kind than to be faulty.
    let as_thirsty = thirsts
        .iter()
        .filter(|&&thirst| thirst / usual - 1.0 > share / 2.0);
    if is_clear && as_thirsty.count() >= (thirsts.len() / 10).max(2) {
        return None;
    }
    Some(ExcessFuel {
        share,
        yardstick: Yardstick::Peers,
        is_clear,
    })
}

/// For each vehicle, its recent fuel over what is expected. Its own past is the yardstick, unless
/// it has none, or only its peers show an excess that it has had all along.
pub fn excess_fuel(fleet: &[FuelHistory]) -> Result<Vec<Option<ExcessFuel>>> {
    let effort = Effort::learn(fleet)?;
    let measured: Vec<Option<Measured<'_>>> = fleet
        .iter()
        .map(|vehicle| measure(vehicle, &effort))
        .collect();
    let judge = |own: &Option<Measured<'_>>| {
        let own = own.as_ref()?;
        match (own.against_own_past, against_peers(own, &measured)) {
            (Some(past), Some(peers)) if peers.is_clear && !past.is_clear => Some(peers),
            (past, peers) => past.or(peers),
        }
    };
    Ok(measured.iter().map(judge).collect())
}
