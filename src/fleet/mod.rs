//! Vehicles: their settings, the rules that judge their events, and every route about them.

pub mod days;
pub mod health;
pub mod journeys;
pub mod judge;
pub mod notes;
pub mod parameters;
pub mod settings;
pub mod state;
pub mod vehicles;
