//! Puts the routes of all features together, and serves them.

pub mod caching;
pub mod cors;
pub mod docs;
pub mod explorer;
pub mod features;
mod http2;
pub mod https;
pub mod listener;
pub mod observe;
pub mod openapi;
pub mod probes;
pub mod router;
pub mod routes;
