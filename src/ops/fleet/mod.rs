//! A vehicle's events to journeys. `docs/fleet.md` gives the rules in plain words.
//!
//! `journey` judges each event, by the rules in `strays`, `motion`, `stops` and `fuel`. The other
//! operators only add its judgements up.

pub mod context;
pub mod days;
pub mod episodes;
pub mod event;
mod fuel;
pub mod health;
mod jitter;
pub mod journey;
mod motion;
mod parked_fuel;
pub mod periods;
pub mod ranking;
mod service;
mod stops;
mod strays;
pub mod survey;
pub mod track;
pub mod trips;
pub mod visits;
