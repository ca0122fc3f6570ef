//! The roster: the devices that `trendgate rollup` has seen. It is kept among their days.

use std::sync::Arc;

use crate::table::Table;
use crate::table::key::SeriesKey;
use crate::time::TimeRange;

/// The device id of the row that says that every device of its day has been written. It sorts
/// before every other id.
pub const DAY_IS_COMPLETE: &str = "";

/// The roster of devices is stored as a day that starts at the epoch.
pub const ROSTER_TIME: TimeRange = TimeRange::new(0, 1);

pub fn roster_key(events: &Table) -> Arc<SeriesKey> {
    SeriesKey::of_texts([&events.source.to_string(), ""])
}

pub const DAYS_TABLE: &str = "device_days";
pub const DEVICE_COLUMN: &str = "device_id";
