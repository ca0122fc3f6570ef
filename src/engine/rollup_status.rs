//! How far the scheduled rollups have got, for `/metrics`.

use std::collections::HashMap;
use std::sync::Arc;

use futures::TryStreamExt;

use super::read::reader::Backend;
use crate::answer::error::Result;
use crate::store::scan::{Caller, Lane, Scan, any_room};
use crate::table::key::SeriesKey;
use crate::tiers::checkpoints::{self, Marks, TIME};
use crate::time::ALL_TIME;

/// The checkpoint of one job on one table.
pub struct RollupStatus {
    pub table: String,
    /// With none, the job has them all.
    pub sites: Vec<String>,
    pub marks: Marks,
}

/// It goes to the store itself, so that no counter moves.
pub async fn rollup_statuses(Backend { store, tables, .. }: Backend) -> Result<Vec<RollupStatus>> {
    let Some(table) = tables.derived(&checkpoints::FORMAT) else {
        return Ok(Vec::new());
    };
    let caller = Caller::new(Lane::uncounted(4), true, true, any_room());
    let mut keys: Vec<(Arc<SeriesKey>, i64)> = store
        .partition_keys(table.clone(), ALL_TIME, caller.clone())
        .try_collect()
        .await?;
    keys.retain(|(key, _)| {
        tables
            .served()
            .any(|served| served.source.to_string() == key.texts[0])
    });
    keys.sort();
    keys.dedup();
    let mut statuses = Vec::new();
    for (key, _) in keys {
        for scan in Scan::of_first_rows(table, &key, TIME, &caller) {
            let first = store.scan(scan).try_next().await?;
            let marks = first.and_then(|first| checkpoints::read_marks(table, &first));
            let status = checkpoints::part_of(&key).zip(marks);
            statuses.extend(status.map(|((table, sites), marks)| RollupStatus {
                table,
                sites,
                marks,
            }));
        }
    }
    // A run for all sites takes over from an earlier one for some.
    let of_all_sites = statuses.iter().filter(|status| status.sites.is_empty());
    let whole_runs: HashMap<String, i64> = of_all_sites
        .map(|status| (status.table.clone(), status.marks.searched_at))
        .collect();
    statuses.retain(|status| {
        status.sites.is_empty()
            || whole_runs
                .get(&status.table)
                .is_none_or(|&ended| ended < status.marks.rechecked_at)
    });
    Ok(statuses)
}
