//! Runs long computations off the async threads.

use std::sync::Arc;

use tokio::sync::Semaphore;

use crate::answer::error::{Error, Result};

pub struct Workers {
    /// Half of the cores, so that other requests are never starved.
    turns: Arc<Semaphore>,
}

impl Workers {
    pub fn new() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            turns: Arc::new(Semaphore::new(cores.div_ceil(2))),
        }
    }

    /// Work that has begun cannot be stopped, so each piece must be short beside the deadline.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = self.turns.clone().acquire_owned().await;
        let done = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            work()
        });
        done.await.map_err(Error::internal)?
    }
}
