//! Which vehicles need attention. An indicator is declared in `indicators` and gathered in `logbook`.

pub mod fuel;
pub mod indicators;
pub mod logbook;
pub mod question;
pub mod routes;
pub mod service;
