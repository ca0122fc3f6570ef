//! Whether the cluster still has days that have been archived.

use std::sync::Arc;

use futures::TryStreamExt;

use super::prefetch::Pace;
use super::reader::{Partition, Reader};
use crate::answer::error::Result;
use crate::archive::index::TableIndex;
use crate::archive::layout::sort_key;
use crate::archive::note::Witness;
use crate::store::scan::Purpose;
use crate::table::Table;
use crate::table::key::SeriesKey;
use crate::time::{self, DAY, Order, TimeRange};

/// A day that has gone this soon after one that is still there was deleted, and not trimmed. One old row with a
/// wrong clock must not hide every later trim.
const REACH_OF_AN_INTACT_DAY: i64 = 31 * DAY;

async fn has_row(
    reader: &Arc<Reader>,
    table: &Arc<Table>,
    key: &SeriesKey,
    range: TimeRange,
) -> Result<bool> {
    for (bucket, part) in table.buckets(range, Order::Desc) {
        for &shard in table.shard_values() {
            let partition = Partition {
                table,
                key,
                bucket: &bucket,
                shard,
                purpose: Purpose::Rows,
                likely_empty: None,
            };
            if reader
                .open(partition, part, Order::Desc, Pace::Nearest(1))
                .try_next()
                .await?
                .is_some()
            {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// Whether a series has rows on the day of a time, and on the one before. The oldest rows expire first, so none
/// of that day has.
pub async fn looks_whole(
    reader: &Arc<Reader>,
    table: &Arc<Table>,
    key: &SeriesKey,
    time: i64,
) -> Result<bool> {
    let start = time::floor_to(time, DAY);
    let has_day = |start: i64| has_row(reader, table, key, TimeRange::new(start, start + DAY));
    Ok(has_day(start - DAY).await? && has_day(start).await?)
}

/// Marks the days that have been deleted as the table's oldest, as by `TRUNCATE` or a `DELETE` for retention.
pub async fn find_trims(
    reader: &Arc<Reader>,
    table: &Arc<Table>,
    index: &mut TableIndex,
) -> Result<()> {
    let (now, mut intact_until) = (time::now(), i64::MIN);
    for (&start, day) in &index.days {
        let Some(note) = day
            .note()
            .filter(|note| note.promises_rows(now) && !index.trimmed.contains(&start))
        else {
            continue;
        };
        let day_before = index.days.get(&(start - DAY)).and_then(|day| day.note());
        let goes_on_with_a_trim = index.trimmed.contains(&(start - DAY))
            || day_before.is_some_and(|note| !note.promises_rows(now));
        let cannot_have_expired =
            |witness: &&Witness| note.whole_until(&sort_key(&witness.series)) > now;
        if start >= intact_until
            && are_mostly_gone(
                reader,
                table,
                note.witnesses.iter().filter(cannot_have_expired).collect(),
                goes_on_with_a_trim,
            )
            .await?
        {
            index.trimmed.insert(start);
        } else {
            intact_until = start + REACH_OF_AN_INTACT_DAY;
        }
    }
    index.knows_trims = true;
    Ok(())
}

/// The loss of a false reading or two is no trim, unless it `goes_on_with_a_trim`.
async fn are_mostly_gone(
    reader: &Arc<Reader>,
    table: &Arc<Table>,
    witnesses: Vec<&Witness>,
    goes_on_with_a_trim: bool,
) -> Result<bool> {
    let mut standing = 0;
    for Witness { series, times } in &witnesses {
        let last = if goes_on_with_a_trim {
            times.first()
        } else {
            times.last()
        };
        let Some((&first, &last)) = times.first().zip(last) else {
            continue;
        };
        standing +=
            usize::from(has_row(reader, table, series, TimeRange::new(first, last + 1)).await?);
        if 2 * standing >= witnesses.len() {
            return Ok(false);
        }
    }
    Ok(!witnesses.is_empty())
}
