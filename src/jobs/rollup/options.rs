//! The flags of `trendgate rollup`, and the work that they ask for.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Parser;
use humantime::parse_duration;

use super::pass::{Deletions, Pass, Sealing};
use super::schedule::{Reach, Schedule};
use super::sealer::lease;
use crate::jobs::Target;
use crate::jobs::span::asked_range;
use crate::jobs::units::UnitOptions;
use crate::table::Table;
use crate::time::{self, ALL_TIME, HOUR, TimeRange, floor_to};

const FOLLOWING_ROWS_PER_SECOND: u32 = 100_000;

#[derive(Clone, Debug, clap::Parser)]
pub struct RollupOptions {
    /// Only the hours from this time on
    #[arg(long, value_name = "TIME", conflicts_with = "follow")]
    from: Option<String>,
    /// Only the hours before this time
    #[arg(long, value_name = "TIME", conflicts_with = "follow")]
    to: Option<String>,
    /// Only this site's points; may be repeated
    #[arg(long = "site", value_name = "SITE")]
    sites: Vec<String>,
    /// Only this table, by its name in /v1/tables; may be repeated
    #[arg(long = "table", value_name = "NAME")]
    tables: Vec<String>,
    /// Keep running, and roll each hour up once it has settled
    #[arg(long, conflicts_with_all = ["list_units", "run_unit"])]
    pub follow: bool,
    /// Take one turn of --follow, and then end; for cron
    #[arg(long, conflicts_with_all = ["from", "to", "follow"])]
    incremental: bool,
    /// With --follow or --incremental: how often to check recent days and holes, and look for new series
    #[arg(long, value_name = "DURATION", default_value = "24h", value_parser = parse_duration)]
    recheck_every: Duration,
    /// With --follow or --incremental: how long a sweep of all the raw rows takes
    #[arg(long, value_name = "DURATION", default_value = "7d", value_parser = parse_duration)]
    search_every: Duration,
    /// Only pack the rows of hourly_rollups again, after another writer has changed some
    #[arg(long, conflicts_with_all = ["follow", "incremental"])]
    pub(super) repack: bool,
    /// Seal no day. Fine charts, percentiles and trips then read raw rows, which is far slower
    #[arg(long)]
    pub no_seal: bool,
    /// How far back the recent days reach
    #[arg(long, value_name = "DURATION", default_value = "48h", value_parser = parse_duration)]
    redo: Duration,
    /// How long after its end an hour is rolled up
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = parse_duration)]
    pub(super) settle: Duration,
    /// Follow deletions however many they are. In recent days, or those of --from and --to, also
    /// replace an hour or a day whose readings have expired
    #[arg(long)]
    force: bool,
    /// Read no faster than this; 0 is no bound [default: 100000 with --follow, else 0]
    #[arg(long, value_name = "N")]
    max_rows_per_s: Option<u32>,
    #[command(flatten)]
    pub units: UnitOptions,
}

/// As with no flags.
impl Default for RollupOptions {
    fn default() -> Self {
        Self::parse_from(["rollup"])
    }
}

impl RollupOptions {
    pub fn following() -> Self {
        Self {
            follow: true,
            ..Self::default()
        }
    }

    pub(super) fn pass(&self, now: i64) -> Result<Pass> {
        let asked = asked_range(self.from.as_deref(), self.to.as_deref(), now)?;
        let asked = asked.whole_hours();
        let settled = floor_to(now - time::millis(self.settle), HOUR);
        let is_bounded = self.from.is_some() || self.to.is_some();
        let recent = TimeRange::new(now - time::millis(self.redo), ALL_TIME.to).whole_days();
        Ok(Pass {
            range: asked.intersect(TimeRange::new(ALL_TIME.from, settled)),
            settled,
            forced: self
                .force
                .then_some(if is_bounded { asked } else { recent }),
            trusts_receipts: false,
            emptied_until: None,
            is_first_sight: false,
            sealing: if self.no_seal {
                Sealing::None
            } else {
                Sealing::All
            },
            lease: lease(time::millis(self.search_every)),
            deletions: if self.force {
                Deletions::Follow
            } else {
                Deletions::Report
            },
        })
    }

    pub(super) fn schedule(&self) -> Schedule {
        Schedule {
            redo: time::millis(self.redo),
            recheck_every: time::millis(self.recheck_every),
            search_every: time::millis(self.search_every),
        }
    }

    /// The least that the first turn does. Whoever starts a follower expects it to see the series
    /// that there are now.
    pub(super) fn first_reach(&self) -> Reach {
        if self.incremental {
            Reach::NewHours
        } else if self.follow {
            Reach::Recheck
        } else {
            Reach::Everything
        }
    }

    /// 0 is no bound.
    pub(super) fn rows_per_second(&self) -> u32 {
        let default = self.follow.then_some(FOLLOWING_ROWS_PER_SECOND);
        self.max_rows_per_s.or(default).unwrap_or(0)
    }

    /// The tables to do, each with the sites that it is limited to, if any.
    pub fn chosen_tables(&self, target: &Target) -> Result<Vec<(Arc<Table>, Vec<String>)>> {
        let tables = &target.backend.tables;
        let mut chosen = Vec::new();
        for name in &self.tables {
            let table = tables.table(name)?;
            ensure!(
                table.is_rolled_up,
                "--table {name}: its config does not set rollup = true"
            );
            chosen.push((table.clone(), Vec::new()));
        }
        if !self.sites.is_empty() {
            chosen.push((tables.readings()?.clone(), self.sites.clone()));
        }
        if chosen.is_empty() {
            let is_events = |table: &Arc<Table>| {
                tables
                    .events
                    .as_ref()
                    .is_some_and(|events| Arc::ptr_eq(events, table))
            };
            chosen.extend(
                tables
                    .served()
                    .filter(|table| table.is_rolled_up || is_events(table))
                    .map(|table| (table.clone(), Vec::new())),
            );
        }
        ensure!(
            !chosen.is_empty(),
            "no table asks for rollups; set rollup = true in its config"
        );
        Ok(chosen)
    }
}
