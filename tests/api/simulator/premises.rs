//! What invented buildings really use, with the honest surprises that a judge must not reject.

use fastrand::Rng;

use crate::harness::*;

pub const TICK: i64 = 5 * MINUTE;
const TICKS_OF_A_DAY: usize = (DAY / TICK) as usize;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Premises {
    ServerRoom,
    Office,
    /// Some get a car that charges at 11 kW.
    Flat,
    /// It mostly rests, and some have a burst pipe.
    HomeWater,
    Solar,
    /// It starts after a summer at rest.
    Heating,
}

pub fn between(rng: &mut Rng, least: f64, most: f64) -> f64 {
    least + rng.f64() * (most - least)
}

/// Each order of magnitude is as likely.
pub fn any_size(rng: &mut Rng, least: f64, most: f64) -> f64 {
    between(rng, least.ln(), most.ln()).exp()
}

impl Premises {
    pub const ALL: [Self; 6] = [
        Self::ServerRoom,
        Self::Office,
        Self::Flat,
        Self::HomeWater,
        Self::Solar,
        Self::Heating,
    ];

    /// The last digit of its meter.
    pub fn resolution(self) -> f64 {
        match self {
            Self::HomeWater => 1.0,
            Self::ServerRoom | Self::Office | Self::Heating => 0.1,
            Self::Flat | Self::Solar => 0.01,
        }
    }

    /// `weather` is from 0 to 1, and the same all day.
    fn use_per_hour(self, rng: &mut Rng, day: usize, hour: f64, weather: f64) -> f64 {
        let noise = between(rng, 0.8, 1.2);
        noise
            * match self {
                Self::ServerRoom => 30.0,
                Self::Office if day % 7 < 5 && (8.0..18.0).contains(&hour) => 90.0,
                Self::Office => 15.0,
                Self::Flat if hour >= 7.0 && rng.f64() < 0.06 => 2.5,
                Self::Flat => 0.15,
                Self::HomeWater if (6.0..23.0).contains(&hour) && rng.f64() < 0.06 => {
                    any_size(rng, 30.0, 900.0)
                }
                Self::HomeWater => 0.0,
                Self::Solar => (0.1 + weather) * (36.0 - (hour - 12.0).powi(2)).max(0.0),
                Self::Heating => {
                    (0.5 + weather)
                        * if (5.0..22.0).contains(&hour) {
                            60.0
                        } else {
                            10.0
                        }
                }
            }
    }

    /// The use in each tick of so many days.
    pub fn usage(self, rng: &mut Rng, days: usize) -> Vec<f64> {
        let mut rates = Vec::with_capacity(days * TICKS_OF_A_DAY);
        for day in 0..days {
            let weather = rng.f64();
            let hours = (0..TICKS_OF_A_DAY).map(|tick| tick as f64 / 12.0);
            rates.extend(hours.map(|hour| self.use_per_hour(rng, day, hour, weather)));
        }
        let start = rng.usize(..rates.len());
        let mut add = |from: usize, ticks: f64, rate: f64| {
            rates
                .iter_mut()
                .skip(from)
                .take(ticks as usize)
                .for_each(|own| *own += rate);
        };
        match self {
            Self::Flat if rng.bool() => {
                for from in
                    (start..days * TICKS_OF_A_DAY).step_by(rng.usize(2..30) * TICKS_OF_A_DAY)
                {
                    add(from, between(rng, 6.0, 60.0), 11.0);
                }
            }
            Self::HomeWater if rng.bool() => add(
                start,
                any_size(rng, 6.0, 600.0),
                any_size(rng, 300.0, 3_000.0),
            ),
            Self::Heating => rates[..start].fill(0.0),
            _ => {}
        }
        rates.iter().map(|rate| rate / 12.0).collect()
    }
}
