//! The archive that a service reads, and what was last seen of it.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;

use super::fault::{Fault, Result};
use super::files::Files;
use super::index::{GonePart, TableIndex};
use super::link::Link;
use crate::table::Table;
use crate::table::column::Source;
use crate::table::key::SeriesKey;
use crate::time::{ALL_TIME, DAY, TimeRange, floor_to};

/// A read has this fraction of the deadline, so that a request which waits twice still names the archive.
const SHARE_OF_THE_DEADLINE: u32 = 3;
const LONGEST_RETRIES: Duration = Duration::from_secs(1);

/// What is known of the archive of one table. It is a fault until the archive has been listed once.
#[derive(Clone, Debug)]
pub struct Known(pub Result<Arc<TableIndex>>);

/// By each table's name and source.
#[derive(Clone, Debug, Default)]
pub struct KnownTables(Vec<(String, Source, Known)>);

pub struct ServedArchive {
    pub files: Arc<Files>,
    /// For reads in the background, which may wait longer.
    pub patient_link: Arc<Link>,
    /// Whether one request may use the values that another has read.
    pub shares_values: bool,
    known: RwLock<Arc<KnownTables>>,
}

impl ServedArchive {
    pub fn open(
        url: &str,
        deadline: Duration,
        cache_bytes: usize,
        shares_values: bool,
    ) -> anyhow::Result<Arc<Self>> {
        let patience = deadline / SHARE_OF_THE_DEADLINE;
        let open = || Link::open(url, None, LONGEST_RETRIES.min(patience / 2));
        Ok(Arc::new(Self {
            files: Files::new(Arc::new(open()?.giving_up_after(patience)), cache_bytes),
            patient_link: Arc::new(open()?),
            shares_values,
            known: RwLock::default(),
        }))
    }

    pub fn known(&self) -> Arc<KnownTables> {
        self.known.read().clone()
    }

    pub fn learn(&self, table: &Table, known: Result<Arc<TableIndex>>) {
        let mut tables = self.known.write();
        let tables = &mut Arc::make_mut(&mut tables).0;
        tables.retain(|(name, source, _)| (name, source) != (&table.name, &table.source));
        tables.push((table.name.clone(), table.source.clone(), Known(known)));
    }
}

impl KnownTables {
    pub fn of(&self, table: &Table) -> Known {
        let found = self
            .0
            .iter()
            .find(|(name, source, _)| (name, source) == (&table.name, &table.source));
        let unlisted = || {
            Known(Err(Fault::Unreachable(
                "the archive has not been listed yet".to_owned(),
            )))
        };
        found.map_or_else(unlisted, |(_, _, known)| known.clone())
    }
}

impl Known {
    /// The time of which it may have rows.
    pub fn span(&self) -> Option<TimeRange> {
        self.0.as_ref().map_or(Some(ALL_TIME), |index| index.span())
    }

    /// As `TableIndex::gone_parts`. If the days are not known, any closed one may have gone.
    pub fn gone_parts(
        &self,
        series: &SeriesKey,
        range: TimeRange,
        cluster_from: i64,
        now: i64,
    ) -> Vec<GonePart> {
        match &self.0 {
            Ok(index) => index.gone_parts(series, range, cluster_from, now),
            Err(fault) => {
                let range = range.intersect(TimeRange::new(ALL_TIME.from, floor_to(now, DAY)));
                let closed = || GonePart {
                    file: Err(fault.clone()),
                    range,
                    is_trimmed: false,
                    is_untold: range.from >= cluster_from,
                };
                Vec::from_iter((!range.is_empty()).then(closed))
            }
        }
    }
}
