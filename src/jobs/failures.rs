//! What has gone wrong in a job that carries on, and when it should stop.

use anyhow::{Context, Result, bail};

use crate::answer::error::{Code, Error};
use crate::archive::fault::Fault;

#[derive(Default)]
pub struct Failures {
    causes: Vec<String>,
    outages_in_a_row: usize,
}

impl Failures {
    /// Each outage has been waited out in vain, so a few of them end the job.
    const MOST_OUTAGES_IN_A_ROW: usize = 4;
    const MOST_LISTED: usize = 20;

    pub fn note_success(&mut self) {
        self.outages_in_a_row = 0;
    }

    /// It fails if the job should stop.
    pub fn note(&mut self, failure: &anyhow::Error) -> Result<()> {
        let is_outage =
            |error: &Error| error.code.is_failed_read() && error.code != Code::ClusterRefused;
        let is_outage = failure.downcast_ref().is_some_and(is_outage) || is_unreachable(failure);
        self.outages_in_a_row = if is_outage {
            self.outages_in_a_row + 1
        } else {
            0
        };
        let cause = format!("{failure:#}");
        if !self.causes.contains(&cause) {
            self.causes.push(cause);
        }
        if self.outages_in_a_row >= Self::MOST_OUTAGES_IN_A_ROW {
            return self
                .verdict()
                .context("stopped early, since the outage goes on");
        }

        Ok(())
    }

    pub fn verdict(&self) -> Result<()> {
        match &self.causes[..] {
            [] => Ok(()),
            [only] => bail!("{only}"),
            all => bail!(
                "{} parts failed:\n{}",
                all.len(),
                all[..all.len().min(Self::MOST_LISTED)].join("\n")
            ),
        }
    }
}

/// Whether the archive did not answer, however often it was asked.
pub fn is_unreachable(failure: &anyhow::Error) -> bool {
    matches!(failure.downcast_ref(), Some(Fault::Unreachable(_)))
}
