//! Routes, parameters, statuses, OpenAPI and the explorer. No other folder uses axum.
//!
//! Imports run one way: `server` and `router` use `openapi`, `gate` and `routes`, and those use the
//! shared parts below them. A shared part never imports a route.

pub mod answer;
pub mod app;
pub mod call;
pub mod choice;
pub mod etag;
pub mod export;
pub mod gate;
pub mod parameters;
pub mod problem;
pub mod query_string;
