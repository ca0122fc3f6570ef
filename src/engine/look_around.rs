//! The readings next to a range, found in widening spans so that a live series costs one short read.

use std::sync::Arc;

use super::prefetch::Pace;
use super::run::Run;
use crate::model::error::Result;
use crate::model::query::Selection;
use crate::model::time::{ALL_TIME, DAY, HOUR, Order, TimeRange, ceil_to, floor_to};
use crate::ops::carry::Carry;
use crate::ops::feed;
use crate::ops::meter::LONGEST_STEP;
use crate::plan::Stitching;

/// A meter's zeros are followed back this far, to learn whether they come after a positive reading.
const LONGEST_ZEROS: i64 = 3 * LONGEST_STEP;

/// What is wanted from outside a range.
#[derive(Clone, Copy, Default)]
pub struct Need {
    /// The nearest reading, if it is within this many milliseconds.
    pub nearest: Option<i64>,
    pub meter: bool,
}

impl Need {
    /// Whether looking further than `searched`, whose readings made `carry`, could change anything.
    fn is_met(self, carry: &Carry, searched: TimeRange) -> bool {
        let has_nearest = self.nearest.is_none_or(|reach| carry.last.is_some() || searched.len() >= reach);
        let silence = carry.first.map_or(searched.to, |first| first.time) - searched.from;
        has_nearest && (!self.meter || carry.has_non_zero || silence >= LONGEST_STEP)
    }
}

impl Run {
    /// For each field of a selection of one series, what lies beyond its range in the direction of `side`.
    pub(super) async fn look_around(
        self: &Arc<Self>,
        selection: &Selection,
        stitching: Stitching,
        side: Order,
        need: Need,
    ) -> Result<Vec<Carry>> {
        let mut carries = vec![Carry::default(); selection.fields.len()];
        if selection.range.is_empty() || (need.nearest.is_none() && !need.meter) {
            return Ok(carries);
        }
        let TimeRange { from, to } = selection.range;
        for reach in [HOUR, DAY, LONGEST_STEP, LONGEST_ZEROS, need.nearest.unwrap_or(0).max(LONGEST_ZEROS)] {
            let span = match side {
                Order::Desc => TimeRange::new(floor_to(from - reach, HOUR), from),
                Order::Asc => TimeRange::new(to, ceil_to(to + reach, HOUR)),
            };
            let stitching = stitching.beside(span.intersect(ALL_TIME));
            let mut pieces =
                self.pieces(Selection { range: stitching.grid.range, ..selection.clone() }, stitching, Pace::WHOLE);
            carries.fill(Carry::default());
            while let Some(piece) = pieces.next().await? {
                feed(&piece, &selection.fields, &mut carries);
            }
            let need = Need { meter: need.meter && reach < LONGEST_ZEROS, ..need };
            if carries.iter().all(|carry| need.is_met(carry, span)) {
                break;
            }
        }
        Ok(carries)
    }
}
