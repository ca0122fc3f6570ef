//! Live streams of points, vehicles and tables.

mod data;
mod event_id;
mod followed;
mod gzip;
mod news;
pub mod polls;
pub mod routes;
pub mod shared;
mod site;
mod sse;
mod subscriber;
mod tail;
mod told;
