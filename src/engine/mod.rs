//! Answers questions. Each one selects its series, plans, reads, and passes the data to operators.
//!
//! | Part | Job |
//! |---|---|
//! | `service` | What lasts as long as the process: settings, the store, and shared answers |
//! | `request` | One caller's scope and reader, which every question takes |
//! | `select` | The one way to choose series, and the only place that applies a scope |
//! | `read` | Streams of rows and rollups, within a request's limits |
//! | `questions` | A file for each kind of question, which puts those steps in order |
//! | `admission`, `memory` | How much may be in progress at once |
//! | `trainer` | Learning, off the async threads, and the baselines that are kept |
//! | `job` | The reads of `load`, `rollup` and `archive` |

pub mod budget;
pub mod catalog_check;
pub mod emptiness;
pub mod explain;
pub mod job;
pub mod line;
pub mod plan;
pub mod read;
pub mod readiness;
pub mod request;
pub mod select;
pub mod service;
pub mod shared;
