//! Reads of what is derived of a whole site.

use std::sync::Arc;

use futures::TryStreamExt;

use super::prefetch::Pace;
use super::raw;
use super::reader::Reader;
use super::slice::Slice;
use crate::answer::error::{Obstacle, Result};
use crate::tiers::habits::{self, Habits};
use crate::tiers::packed_rollups;
use crate::time::Order;

const HABIT_BYTES: usize = 250;

/// The caller must have applied the scope to the points that it looks up.
pub async fn habits(reader: &Arc<Reader>, site: &str) -> Result<Habits> {
    let (tables, mut found) = (reader.tables(), Habits::new());
    let Some((table, raw)) = tables
        .derived(&packed_rollups::FORMAT)
        .zip(tables.readings.as_ref())
    else {
        return Ok(found);
    };
    let mut batches = raw::batches(
        reader,
        Slice::unscoped(table, &habits::key(raw, site), habits::TIME),
        Order::Asc,
        Pace::WHOLE,
    );
    loop {
        match batches.try_next().await {
            Ok(Some(batch)) => habits::read(table, &batch, &mut found),
            Err(error) if !error.is(Obstacle::TableIsGone) => return Err(error),
            _ => return Ok(found),
        }
        reader.make_room(found.len() * HABIT_BYTES)?;
    }
}
