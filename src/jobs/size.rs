//! The arithmetic of a design review: how big a partition gets, and what an estate writes.

use std::fmt;
use std::time::Duration;

use humantime::parse_duration;
use serde::Serialize;

use crate::time::period::Period;
use crate::time::text::parse_interval;
use crate::time::{self, DAY, HOUR, MINUTE};

const GUIDELINE_VALUES: u64 = 100_000;
const GUIDELINE_BYTES: u64 = 100_000_000;
/// A row's clustering time, and each value's write time.
const TIME_BYTES: u64 = 8;
const MOST_TWCS_WINDOWS: u64 = 30;
const BUCKETS: [(&str, i64); 6] = [
    ("year", 365 * DAY),
    ("month", 30 * DAY),
    ("week", 7 * DAY),
    ("day", DAY),
    ("hour", HOUR),
    ("1m", MINUTE),
];

#[derive(clap::Args)]
pub struct SizeOptions {
    /// Time between two rows of a series
    #[arg(long, value_name = "DURATION", value_parser = parse_interval)]
    interval: Duration,
    /// hour, day, week, month (30 days), year, or a width such as 6h
    #[arg(long, value_name = "WIDTH", default_value = "day")]
    bucket: Period,
    /// Value columns in a row
    #[arg(
        long,
        value_name = "N",
        default_value_t = 2,
        value_parser = clap::value_parser!(u16).range(1..)
    )]
    values: u16,
    /// The mean size of a value
    #[arg(long, value_name = "BYTES", default_value_t = 8)]
    value_bytes: u32,
    /// Series in the estate
    #[arg(long, value_name = "N", default_value_t = 1)]
    series: u32,
    /// Copies of each row
    #[arg(long, value_name = "N", default_value_t = 3)]
    replication_factor: u8,
    /// How long rows are kept, such as 396d
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    ttl: Option<Duration>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Serialize)]
pub struct Sizes {
    rows_per_partition: u64,
    values_per_partition: u64,
    bytes_per_partition: u64,
    within_guideline: bool,
    /// The widest that is within the guideline.
    recommended_bucket: Option<&'static str>,
    rows_per_day: u64,
    replicated_rows_per_day: u64,
    replicated_bytes_per_day: u64,
    twcs: Option<Twcs>,
}

#[derive(Serialize)]
struct Twcs {
    compaction_window_unit: &'static str,
    compaction_window_size: u64,
    windows: u64,
}

impl SizeOptions {
    pub fn sizes(&self) -> Sizes {
        let interval = time::millis(self.interval) as u64;
        let values = u64::from(self.values);
        let row_bytes = TIME_BYTES + values * (u64::from(self.value_bytes) + TIME_BYTES);
        let rows_in = |width: i64| (width as u64).div_ceil(interval);
        let is_within = |rows: u64| {
            rows.saturating_mul(values) < GUIDELINE_VALUES
                && rows.saturating_mul(row_bytes) < GUIDELINE_BYTES
        };
        let rows = rows_in(self.bucket.nominal_millis());
        let rows_per_day = (DAY as u64 * u64::from(self.series)).div_ceil(interval);
        let replicated_rows_per_day = rows_per_day.saturating_mul(self.replication_factor.into());
        Sizes {
            rows_per_partition: rows,
            values_per_partition: rows.saturating_mul(values),
            bytes_per_partition: rows.saturating_mul(row_bytes),
            within_guideline: is_within(rows),
            recommended_bucket: BUCKETS
                .into_iter()
                .find(|&(_, width)| is_within(rows_in(width)))
                .map(|(name, _)| name),
            rows_per_day,
            replicated_rows_per_day,
            replicated_bytes_per_day: replicated_rows_per_day.saturating_mul(row_bytes),
            twcs: self
                .ttl
                .filter(|ttl| !ttl.is_zero())
                .map(|ttl| twcs(time::millis(ttl) as u64)),
        }
    }
}

/// The coarsest unit that gives 20 to 30 windows.
fn twcs(ttl: u64) -> Twcs {
    let of = |compaction_window_unit: &'static str, unit: i64| {
        let size = ttl.div_ceil(MOST_TWCS_WINDOWS * unit as u64).max(1);
        Twcs {
            compaction_window_unit,
            compaction_window_size: size,
            windows: ttl.div_ceil(size * unit as u64),
        }
    };
    [of("DAYS", DAY), of("HOURS", HOUR)]
        .into_iter()
        .find(|twcs| twcs.windows >= 20)
        .unwrap_or_else(|| of("MINUTES", MINUTE))
}

impl fmt::Display for Sizes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use indicatif::{DecimalBytes as Bytes, HumanCount as Count};
        let verdict = if self.within_guideline {
            "within"
        } else {
            "OVER"
        };
        let rows = Count(self.rows_per_partition);
        let values = Count(self.values_per_partition);
        writeln!(
            f,
            "Partition  {rows} rows, {values} values, about {} uncompressed",
            Bytes(self.bytes_per_partition)
        )?;
        writeln!(f, "Guideline  {verdict} (under 100,000 values and 100 MB)")?;
        match self.recommended_bucket {
            Some(bucket) => writeln!(f, "Bucket     {bucket} is the widest within it")?,
            None => writeln!(
                f,
                "Bucket     even a minute is too wide; add a shard column"
            )?,
        }
        let rows = Count(self.rows_per_day);
        let replicated = Count(self.replicated_rows_per_day);
        writeln!(
            f,
            "Estate     {rows} rows a day; with replicas {replicated}, about {}",
            Bytes(self.replicated_bytes_per_day)
        )?;
        match &self.twcs {
            Some(twcs) => writeln!(
                f,
                "TWCS       {} {}: {} windows",
                twcs.compaction_window_size, twcs.compaction_window_unit, twcs.windows
            ),
            None => writeln!(f, "TWCS       give --ttl for a window size"),
        }
    }
}
