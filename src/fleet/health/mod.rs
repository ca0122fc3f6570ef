pub mod fuel;
pub mod indicators;
pub mod logbook;
pub mod question;
pub mod routes;
pub mod service;
