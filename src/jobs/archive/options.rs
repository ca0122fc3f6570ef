//! The flags of `trendgate archive`, and the work that they ask for.

use std::time::Duration;

use anyhow::{Result, ensure};
use humantime::parse_duration;

use crate::archive::layout::{NamedTable, named_tables};
use crate::jobs::span::asked_range;
use crate::jobs::units::UnitOptions;
use crate::table::set::TableSet;
use crate::time::{self, ALL_TIME, DAY, TimeRange, floor_to};

#[derive(Clone, Debug, clap::Args)]
pub struct ArchiveOptions {
    /// A folder, s3://bucket/prefix with the AWS_* variables, or gs://bucket/prefix with the GOOGLE_* ones
    #[arg(value_name = "URL")]
    pub(super) url: String,
    /// Copy every UTC day from this time on, archived or not
    #[arg(long, value_name = "TIME")]
    from: Option<String>,
    /// Copy every UTC day before this time, archived or not
    #[arg(long, value_name = "TIME")]
    to: Option<String>,
    /// Only this table, by its name in /v1/tables; may be repeated
    #[arg(long = "table", value_name = "NAME")]
    pub(super) tables: Vec<String>,
    /// Look only at new days, and at those of --redo; for a large table
    #[arg(long)]
    pub(super) incremental: bool,
    /// With --incremental or --replace: copy a day again if it was archived within this time of its end
    #[arg(long, value_name = "DURATION", default_value = "48h", value_parser = parse_duration)]
    redo: Duration,
    /// How long after its end a day is archived
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = parse_duration)]
    settle: Duration,
    /// When a day is copied again, drop its archived rows that the cluster no longer has
    #[arg(long)]
    pub(super) replace: bool,
    /// Read no faster than this; 0 is no bound
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub(super) max_rows_per_s: u32,
    #[command(flatten)]
    pub(super) units: UnitOptions,
}

impl ArchiveOptions {
    /// The closed days that the asked range touches.
    pub(super) fn days(&self, now: i64) -> Result<TimeRange> {
        let asked = asked_range(self.from.as_deref(), self.to.as_deref(), now)?;
        let closed_until = floor_to(now - time::millis(self.settle), DAY);
        Ok(asked
            .whole_days()
            .intersect(TimeRange::new(ALL_TIME.from, closed_until)))
    }

    pub(super) fn names_days(&self) -> bool {
        self.from.is_some() || self.to.is_some()
    }

    /// Whether a day's file must be written once more, so that its date says that `--redo` is over.
    pub(super) fn is_last_redo(&self, day: TimeRange, written_at: i64) -> bool {
        self.redoes(day, written_at) && !self.redoes(day, time::now())
    }

    /// Whether a day whose file was written at this time is to be copied again.
    pub(super) fn redoes(&self, day: TimeRange, written_at: i64) -> bool {
        self.names_days() || written_at < day.to + time::millis(self.redo)
    }
}

/// With no names, it is all of them.
pub(super) fn chosen_tables(tables: &TableSet, names: &[String]) -> Result<Vec<NamedTable>> {
    for name in names {
        tables.table(name)?;
    }
    let chosen: Vec<NamedTable> = named_tables(tables)
        .filter(|named| names.is_empty() || names.contains(&named.folder))
        .collect();
    ensure!(!chosen.is_empty(), "the keyspace has no table of rows");
    Ok(chosen)
}
