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

mod admission;
mod job;
mod memory;
mod polls;
pub mod questions;
mod read;
mod request;
mod select;
mod service;
mod shared;
mod trainer;

pub use self::admission::{Admission, Work, within_deadline};
pub use self::job::JobReader;
pub use self::read::reader::{Backend, ReadOptions};
pub use self::request::Request;
pub use self::service::{Engine, Settings};
