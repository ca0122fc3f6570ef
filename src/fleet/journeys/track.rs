//! Trips as simplified lines.

use geo::{Haversine, LineString, Point, Simplify};

use super::answers::Trip;
use super::trips::Trips;
use crate::fleet::judge::event::Event;

/// Positions with their times, oldest first.
pub type Path = Vec<(i64, Point)>;

/// Fixes are simplified this many at a time, which bounds memory and the algorithm's worst case.
const FIXES_AT_ONCE: usize = 1_024;

pub struct Track {
    trips: Trips,
    tolerance_m: f64,
    lines: Vec<Path>,
    /// The fixes of the running trip since the last one in its line, which comes first.
    recent: Path,
    /// How many of `recent` are known to be part of the trip.
    confirmed: usize,
    has_line: bool,
    kept_fixes: usize,
}

impl Track {
    pub fn new(trips: Trips, tolerance_m: f64) -> Self {
        Self {
            trips,
            tolerance_m,
            lines: Vec::new(),
            recent: Vec::new(),
            confirmed: 0,
            has_line: false,
            kept_fixes: 0,
        }
    }

    pub fn kept_fixes(&self) -> usize {
        self.kept_fixes
    }

    /// Returns whether the lines have grown.
    pub fn add(&mut self, event: &Event) -> bool {
        let kept_before = self.kept_fixes;
        let progress = self.trips.add(event);
        if let Some(start) = progress.begins_at {
            self.simplify();
            self.recent = vec![start];
            self.has_line = false;
        }
        if let Some(position) = event.position.filter(|_| progress.has_fix) {
            self.recent.push((event.time, position));
        }
        if progress.is_extended {
            self.confirmed = self.recent.len();
            if self.confirmed >= FIXES_AT_ONCE {
                self.simplify();
            }
        }
        self.kept_fixes > kept_before
    }

    fn simplify(&mut self) {
        let fixes = &self.recent[..std::mem::take(&mut self.confirmed)];
        let (Some(&first), Some(&last)) = (fixes.first(), fixes.last()) else {
            return;
        };
        let metres_per_degree = Haversine.radius().to_radians();
        let to_plane = |(_, at): &(i64, Point)| {
            let east = (at.x() - first.1.x() + 540.0) % 360.0 - 180.0;
            (
                east * first.1.y().to_radians().cos() * metres_per_degree,
                at.y() * metres_per_degree,
            )
        };
        let kept = fixes
            .iter()
            .map(to_plane)
            .collect::<LineString>()
            .simplify_idx(self.tolerance_m);
        let mut line = self
            .lines
            .pop_if(|_| self.has_line)
            .unwrap_or_else(|| vec![first]);
        self.kept_fixes += kept.len();
        line.extend(kept.into_iter().skip(1).map(|index| fixes[index]));
        self.lines.push(line);
        self.recent = vec![last];
        self.has_line = true;
    }

    pub fn finish(mut self) -> Vec<(Trip, Path)> {
        self.simplify();
        self.trips.finish().into_iter().zip(self.lines).collect()
    }
}
