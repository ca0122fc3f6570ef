//! Finds all that the derived tables hold of some series.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use super::forgotten::Forgotten;
use super::reader::JobReader;
use crate::table::Table;
use crate::table::cell::Key;
use crate::table::derived::StoredColumn;
use crate::table::key::SeriesKey;
use crate::tiers::hourly_rollups::parse_series;
use crate::tiers::roster::{DAY_IS_COMPLETE, DEVICE_COLUMN};
use crate::tiers::{checkpoints, site_rows};
use crate::time::{ALL_TIME, Order, TimeRange};

/// The column that spells a raw series as a JSON array.
const SERIES_COLUMN: &str = "series";

#[derive(Default)]
pub struct DerivedRows {
    /// Each is the primary key of a row, or the start of it that names a partition.
    pub keys: BTreeSet<Vec<Key>>,
    pub series: BTreeSet<Arc<SeriesKey>>,
}

/// The series that a derived table's column spells, if it is one of the forgotten.
fn forgotten_series(forgotten: &Forgotten, column: &str, text: &str) -> Option<Arc<SeriesKey>> {
    let series = match (column, &forgotten.table.keys[..]) {
        (SERIES_COLUMN, _) => parse_series(&forgotten.table, text),
        (DEVICE_COLUMN, [id]) if text != DAY_IS_COMPLETE => {
            Some(SeriesKey::new(vec![id.kind.parse_key(text).ok()?]))
        }
        _ => None,
    };
    series.filter(|series| forgotten.has(series))
}

/// A job for some sites has their names in the key of its checkpoint.
fn is_checkpoint_of(forgotten: &Forgotten, table: &Table, key: &SeriesKey) -> bool {
    let sites = checkpoints::part_of(key).filter(|_| table.name == checkpoints::FORMAT.name);
    let is_forgotten = |site: &String| {
        forgotten.has_texts(|index| {
            if index == 0 {
                site.clone()
            } else {
                String::new()
            }
        })
    };
    sites.is_some_and(|(_, sites)| sites.iter().any(is_forgotten))
}

/// Every derived table starts its key with the source, and names the series in a later column.
pub async fn find(
    reader: &JobReader,
    table: &Arc<Table>,
    forgotten: &Forgotten,
) -> Result<DerivedRows> {
    let source = forgotten.table.source.to_string();
    let (mut found, mut shared) = (DerivedRows::default(), Vec::new());
    let visit = |key: Arc<SeriesKey>, bucket: TimeRange, _| {
        if key.texts[0] != source {
            return;
        }
        let mut columns = table.keys.iter().zip(&key.texts);
        let series =
            columns.find_map(|(column, text)| forgotten_series(forgotten, &column.name, text));
        let is_of_their_site =
            site_rows::site_of(&key).is_some_and(|site| forgotten.may_be_of_site(&site));
        if series.is_some() || is_of_their_site || is_checkpoint_of(forgotten, table, &key) {
            found.keys.extend(partitions(table, &key, bucket));
            found.series.extend(series);
        } else if table.ties > 0 {
            shared.push((key, bucket));
        }
    };
    reader.each_partition(table, ALL_TIME, visit).await?;

    for (key, bucket) in shared {
        let column = &table.columns[0].name;
        for batch in reader.stored_rows(table, &key, bucket).await? {
            let texts = StoredColumn::named(table, &batch, column);
            for (row, &time) in batch.times().iter().enumerate() {
                if let Some(series) = texts
                    .text(row)
                    .and_then(|text| forgotten_series(forgotten, column, text))
                {
                    let clustering =
                        [vec![Key::Int(time)], batch.tie_keys(table.ties, row)].concat();
                    found.keys.extend(
                        partitions(table, &key, bucket)
                            .map(|partition| [partition, clustering.clone()].concat()),
                    );
                    found.series.insert(series);
                }
            }
        }
    }
    Ok(found)
}

fn partitions(table: &Table, key: &SeriesKey, range: TimeRange) -> impl Iterator<Item = Vec<Key>> {
    table
        .buckets(range, Order::Asc)
        .map(|(bucket, _)| table.partition_key(key, &bucket, 0))
}
