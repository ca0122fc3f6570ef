//! One turn's work on one table, as stages of units.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::pass::{Loss, Outcome, Pass, Task};
use crate::table::key::SeriesKey;
use crate::tiers::checkpoints::{Extent, Marks};
use crate::time::TimeRange;

/// A unit has 64 months of raw rows. With a reading a minute, that is a few million rows: long beside
/// the start of a process, and little to lose to a failure. Any other month is one small read.
const READS_OF_A_MONTH: usize = 32;
const READS_OF_A_UNIT: usize = 64 * READS_OF_A_MONTH;

#[derive(Serialize, Deserialize)]
pub struct Turn {
    pub pass: Pass,
    /// Every series that the job knows, with where it has rows.
    pub known: Vec<(Arc<SeriesKey>, Extent)>,
    pub tasks: Vec<Task>,
    /// Those that are not yet done, in order.
    pub stages: Vec<Stage>,
    pub view: View,
    /// What the finished stages did.
    pub outcome: Outcome,
    /// What the last stage found deleted. A repeat of it deals with these alone.
    pub losses: Vec<Loss>,
    /// How many series have lost so much that their records are held.
    pub held_series: Option<usize>,
    /// The checkpoint's, which are kept once every stage is done.
    pub marks: Option<Marks>,
    pub ends_a_sweep: bool,
    /// The known series that are not yet stored.
    pub unsaved: Vec<Arc<SeriesKey>>,
}

/// How much a turn sees of what the series have lost.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum View {
    /// Of most series, only recent days.
    Scheduled,
    /// Also, of every series, some days on which one has lost much.
    Widened,
    /// All that a plain run with its flags would.
    Whole,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    /// Hourly rollups, if the table has them, and seals.
    Hours,
    /// Only for `--repack`.
    Packs,
    DeviceDays,
    /// What is derived of each site as a whole, from its hours.
    Sites,
}

#[derive(Serialize, Deserialize)]
pub enum Unit {
    Hours(Vec<Task>),
    Packs(Vec<Task>),
    /// Consecutive days of the whole fleet. So the unit can mark them as complete by itself.
    DeviceDays(Vec<TimeRange>),
    Sites(Vec<String>),
}

impl Turn {
    pub fn tasks_of_stage(&self) -> Vec<Task> {
        match &self.losses[..] {
            [] => self.tasks.clone(),
            losses => losses.iter().map(|loss| loss.task.clone()).collect(),
        }
    }
}

impl Unit {
    pub fn share_out(months: Vec<Task>, unit: fn(Vec<Task>) -> Self) -> Vec<Self> {
        let (mut shares, mut room): (Vec<Vec<Task>>, usize) = (Vec::new(), 0);
        for month in months {
            let reads = if month.may_have_rows_in(month.range) {
                READS_OF_A_MONTH
            } else {
                1
            };
            match shares.last_mut().filter(|_| room >= reads) {
                Some(share) => share.push(month),
                None => {
                    shares.push(vec![month]);
                    room = READS_OF_A_UNIT;
                }
            }
            room -= reads;
        }
        shares.into_iter().map(unit).collect()
    }

    /// Whole sites, with about as many points as a unit has months.
    pub fn of_sites(known: &[(Arc<SeriesKey>, Extent)]) -> Vec<Self> {
        let (mut shares, mut points): (Vec<Vec<String>>, usize) = (Vec::new(), READS_OF_A_UNIT);
        for of_site in known.chunk_by(|a, b| a.0.keys[0] == b.0.keys[0]) {
            if points >= READS_OF_A_UNIT {
                shares.push(Vec::new());
                points = 0;
            }
            shares
                .last_mut()
                .into_iter()
                .for_each(|share| share.push(of_site[0].0.texts[0].clone()));
            points += of_site.len();
        }
        shares.into_iter().map(Self::Sites).collect()
    }

    pub fn steps(&self) -> usize {
        match self {
            Self::Hours(months) | Self::Packs(months) => months.len(),
            Self::Sites(sites) => sites.len(),
            Self::DeviceDays(_) => 1,
        }
    }
}
