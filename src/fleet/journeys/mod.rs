//! Trips, tracks, visits and anomalies, from judged events.

pub mod answers;
pub mod episodes;
pub mod questions;
pub mod read;
pub mod routes;
pub mod track;
pub mod track_route;
pub mod trips;
pub mod visits;
