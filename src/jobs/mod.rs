//! What is not serving: creating, filling, summarising, archiving, describing and sizing tables.

pub mod archive;
pub mod copies;
mod derived_rows;
mod digest;
mod failures;
pub mod forget;
mod forgotten;
pub mod init;
pub mod inspect;
pub mod load;
pub mod names;
pub mod reader;
pub mod rollup;
pub mod sample;
pub mod size;
mod span;
mod units;

use std::io::IsTerminal;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;

use self::reader::JobReader;
use crate::engine::read::reader::Backend;
use crate::fleet::settings::Fleet;
use crate::store::Sink;
use crate::store::throttled::Throttled;
use crate::table::Table;
use crate::table::derived::Format;

const LOGGED_PROGRESS_EVERY: Duration = Duration::from_secs(5);

/// What a job reads and writes.
#[derive(Clone)]
pub struct Target {
    pub backend: Backend,
    pub sink: Arc<dyn Sink>,
    pub fleet: Fleet,
}

impl Target {
    fn reader(&self) -> JobReader {
        JobReader::new(self.backend.clone())
    }

    fn derived(&self, format: &Format) -> anyhow::Result<&Arc<Table>> {
        let table = self.backend.tables.derived(format);
        table.with_context(|| format!("there is no table {}; run `trendgate init`", format.name))
    }

    /// Holds its readers to a rate. A rate of 0 is no bound.
    fn throttled(mut self, rows_per_second: u32) -> Self {
        if rows_per_second > 0 {
            self.backend.store = Arc::new(Throttled::new(self.backend.store, rows_per_second));
        }
        self
    }
}

/// A bar on a terminal, and a line now and then in a log.
#[derive(Clone)]
struct Progress {
    bar: ProgressBar,
    logged_at: Arc<Mutex<Instant>>,
}

impl Progress {
    fn new(what: String, total: u64) -> Self {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%, {eta} left")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::new(total)
            .with_style(style)
            .with_message(what)
            .with_finish(indicatif::ProgressFinish::AndClear);
        Self {
            bar,
            logged_at: Arc::new(Mutex::new(Instant::now())),
        }
    }

    fn reach(&self, done: u64) {
        self.bar.set_position(done);
        self.log_now_and_then();
    }

    fn step(&self) {
        self.bar.inc(1);
        self.log_now_and_then();
    }

    /// Prints a line above the bar.
    fn say(&self, line: &str) {
        self.bar.suspend(|| eprintln!("{line}"));
    }

    fn log_now_and_then(&self) {
        let done = self.bar.position();
        let mut logged_at = self.logged_at.lock();
        if logged_at.elapsed() > LOGGED_PROGRESS_EVERY && !std::io::stderr().is_terminal() {
            *logged_at = Instant::now();
            eprintln!(
                "{}: {}%",
                self.bar.message(),
                (done * 100 / self.bar.length().unwrap_or(1).max(1)).min(100)
            );
        }
    }
}
