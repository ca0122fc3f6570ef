//! Selects series, and reads them within a request's limits. Every feature's questions go through it.
//!
//! | Part | Job |
//! |---|---|
//! | `service` | What lasts as long as the process: settings, the store, and shared answers |
//! | `request` | One caller's scope and reader, which every question takes |
//! | `select` | The one way to choose series, and the only place that applies a scope |
//! | `budget` | Limits, places and memory |
//! | `plan`, `explain` | What a question will read, as a value, and what that comes to |
//! | `read` | Streams of rows and rollups |
//! | `driver`, `line` | The loop that feeds those to a reducer, and its result |

pub mod archive_watch;
pub mod budget;
pub mod catalog_check;
pub mod driver;
pub mod emptiness;
pub mod explain;
pub mod line;
pub mod notes;
pub mod plan;
mod probe;
pub mod read;
pub mod readiness;
pub mod request;
pub mod rollup_status;
pub mod select;
pub mod service;
pub mod shared;
pub mod workers;
