//! Blocks: the rolled-up hours of many of a site's points, turned on their side. `docs/internals/formats.md` has the layout.
//!
//! For each hour's edge, a block has every point's running totals and the readings on both sides. So a window of any
//! length takes two rows, however many points there are.

pub mod build;
pub mod record;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::site_rows;
use crate::meter::digest::Digest;
use crate::table::Table;
use crate::table::key::SeriesKey;
use crate::time::{DAY, HOUR, TimeRange};

pub const VERSION: u8 = 1;
/// A site has a power of two of blocks for each month, with about this many points at most in each.
const MOST_POINTS: usize = 256;
/// The days of a small block share rows of up to this size.
const ROW_BYTES: usize = 32_000;
/// A month's days, and the edge at its end.
const DAYS: usize = 32;
const HOURS: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layer {
    Edges,
    Extremes,
}

impl Layer {
    pub const fn record_bytes(self) -> usize {
        match self {
            Self::Edges => record::EDGE_BYTES,
            Self::Extremes => record::EXTREMES_BYTES,
        }
    }
}

/// A block's first row.
#[derive(Serialize, Deserialize)]
pub struct Head {
    pub version: u8,
    /// How many its site has for the month.
    pub blocks: usize,
    pub made_with: i64,
    /// It knows the readings before this time.
    pub until: i64,
    /// Of its other rows, each of which starts with this.
    pub digest: u64,
    /// Sorted by name.
    pub members: Vec<Member>,
}

#[derive(Serialize, Deserialize)]
pub struct Member {
    pub point: String,
    /// Its records cannot stand for its readings.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_void: bool,
    /// As a cumulative meter. `None` if it is nothing like one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub meter: Option<Digest>,
    /// Where its readings leave a sum short.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<TimeRange>,
}

pub fn count_for(points: usize) -> usize {
    points.div_ceil(MOST_POINTS).next_power_of_two()
}

/// A point stays in its block when others come and go.
pub fn number_of(point: &str, blocks: usize) -> usize {
    crc32fast::hash(point.as_bytes()) as usize % blocks.max(1)
}

/// The first block of a month vouches for the others. It is written last, and none serves without it.
pub fn key(raw: &Table, site: &str, number: usize) -> Arc<SeriesKey> {
    site_rows::key(raw, site, &format!("block {number}"))
}

/// Where the records of a block lie. The same hour of all days comes together, since windows mostly start at one time of day.
#[derive(Clone, Copy)]
pub struct Layout {
    pub month: TimeRange,
    pub members: usize,
}

impl Layout {
    fn days_of_a_row(self, layer: Layer) -> usize {
        (ROW_BYTES / (self.members.max(1) * layer.record_bytes())).clamp(1, DAYS)
    }

    /// The time of the row that has the records of an hour's start, and the place of the first of them in it.
    pub fn place(self, layer: Layer, edge: i64) -> (i64, usize) {
        let since = edge - self.month.from;
        let (day, hour, days) = (
            (since / DAY) as usize,
            (since % DAY / HOUR) as usize,
            self.days_of_a_row(layer),
        );
        let row = 1 + (layer as usize * HOURS + hour) * DAYS + day / days;
        (
            self.month.from + row as i64,
            day % days * self.members * layer.record_bytes(),
        )
    }
}
