//! PromQL, for floats, behind Prometheus's HTTP API.

pub mod api;
mod faults;
pub mod language;
pub mod metrics;
pub mod number_text;
pub mod reads;
pub mod samples;
pub mod windows;

use self::language::evaluate::evaluate;
