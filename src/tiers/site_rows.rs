//! What is derived of a whole site. It lies among the packs, under a series that has only the site's name.
//!
//! A partition's rows are the parts of one thing, and each has a checksum. Any of them can be made again from packs.

use std::sync::Arc;

use super::packed_rollups::{self, NOTHING};
use crate::table::Table;
use crate::table::batch::Batch;
use crate::table::derived::{StoredColumn, rows_of};
use crate::table::key::SeriesKey;

pub const COLUMN: &str = "hours";
pub const CHECKSUM_BYTES: usize = 4;

/// No column can have such a name, so no field's rollups have this key.
pub fn key(raw: &Table, site: &str, what: &str) -> Arc<SeriesKey> {
    SeriesKey::of_texts([
        &raw.source.to_string(),
        &serde_json::Value::from([site]).to_string(),
        &format!("site:{what}"),
    ])
}

/// The site that a key is about, if it is one of these.
pub fn site_of(key: &SeriesKey) -> Option<String> {
    let [_, series, what] = &key.texts[..] else {
        return None;
    };
    let [site]: [String; 1] = serde_json::from_str(series)
        .ok()
        .filter(|_| what.starts_with("site:"))?;
    Some(site)
}

/// The times ascend.
pub fn rows(table: &Table, parts: impl IntoIterator<Item = (i64, Vec<u8>)>) -> Batch {
    let sealed = Vec::from_iter(parts.into_iter().map(|(time, part)| {
        (
            time,
            [&crc32fast::hash(&part).to_le_bytes()[..], &part].concat(),
        )
    }));
    rows_of(
        table,
        sealed
            .iter()
            .map(|(time, part)| packed_rollups::row(*time, Some(part), NOTHING)),
    )
}

/// The time of each row, and its part unless that is damaged.
pub fn parts<'a>(
    table: &Table,
    batch: &'a Batch,
) -> impl Iterator<Item = (i64, Option<&'a [u8]>)> + use<'a> {
    let cells = StoredColumn::named(table, batch, COLUMN);
    let sound = |cell: &'a [u8]| {
        cell.split_first_chunk()
            .filter(|(sum, part)| **sum == crc32fast::hash(part).to_le_bytes())
            .map(|(_, part)| part)
    };
    batch
        .times()
        .iter()
        .enumerate()
        .map(move |(row, &time)| (time, cells.blob(row).and_then(sound)))
}
