//! A vehicle's events to journeys. `docs/fleet.md` gives the rules in plain words.
//!
//! `journey` judges each event, by the rules in `resent`, `strays`, `motion`, `frozen`, `stops`
//! and `fuel`. The other
//! operators only add its judgements up.

pub mod context;
pub mod event;
mod frozen;
mod fuel;
mod jitter;
pub mod journey;
mod motion;
mod resent;
mod stops;
mod strays;
pub mod survey;
