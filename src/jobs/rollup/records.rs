//! What is stored of one field of one series: its hours, and each day's pack and receipt.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;

use crate::jobs::Target;
use crate::jobs::reader::JobReader;
use crate::readings::hour::Hour;
use crate::store::{Stamp, Writing, write_series};
use crate::table::Table;
use crate::table::derived::rows_of;
use crate::table::key::SeriesKey;
use crate::tiers::pack::{pack, unpack};
use crate::tiers::packed_rollups::NOTHING;
use crate::tiers::receipt::Receipt;
use crate::tiers::{hourly_rollups, packed_rollups};
use crate::time::{ALL_TIME, DAY, HOUR, TimeRange};

#[derive(Default)]
pub struct StoredDay {
    /// It may be empty, or damaged.
    pub pack: Vec<u8>,
    pub receipt: Option<Receipt>,
}

impl StoredDay {
    /// None unless its pack is sound.
    pub fn hours(&self, day: i64) -> Vec<Hour> {
        let mut hours = Vec::new();
        _ = unpack(day, &self.pack, ALL_TIME, true, &mut hours)
            || unpack(day, &self.pack, ALL_TIME, false, &mut hours);
        hours
    }

    pub fn has_sound_pack(&self, day: i64) -> bool {
        unpack(
            day,
            &self.pack,
            TimeRange::new(day, day),
            false,
            &mut Vec::new(),
        )
    }
}

/// By their starts.
pub type StoredDays = BTreeMap<i64, StoredDay>;

/// A day as it is to be stored.
pub struct NewDay {
    pub start: i64,
    /// Consecutive hours, which replace those of their range.
    pub hours: Vec<Hour>,
    pub pack: Vec<u8>,
    pub receipt: Receipt,
}

/// A day's start, its pack unless that stays as it is, and its receipt.
type DayRow<'a> = (i64, Option<&'a [u8]>, Vec<u8>);

pub struct Records<'a> {
    target: &'a Target,
    reader: &'a JobReader,
    typed: &'a Arc<Table>,
    packed: &'a Arc<Table>,
    key: Arc<SeriesKey>,
}

impl<'a> Records<'a> {
    pub fn new(target: &'a Target, reader: &'a JobReader, key: Arc<SeriesKey>) -> Result<Self> {
        Ok(Self {
            target,
            reader,
            typed: target.derived(&hourly_rollups::FORMAT)?,
            packed: target.derived(&packed_rollups::FORMAT)?,
            key,
        })
    }

    pub async fn days(&self, range: TimeRange) -> Result<StoredDays> {
        let mut days = StoredDays::new();
        for batch in self
            .reader
            .stored_rows(self.packed, &self.key, range.whole_days())
            .await?
        {
            for (day, pack) in packed_rollups::read(self.packed, &batch) {
                days.entry(day).or_default().pack = pack.to_vec();
            }
            for (day, receipt) in packed_rollups::receipts(self.packed, &batch) {
                days.entry(day).or_default().receipt = Some(receipt);
            }
        }
        Ok(days)
    }

    pub async fn hours(&self, range: TimeRange) -> Result<Vec<Hour>> {
        Ok(self
            .reader
            .stored_hours(self.typed, &self.key, range)
            .await?)
    }

    async fn write_days(&self, days: Vec<DayRow<'_>>, stamp: Stamp) -> Result<()> {
        let rows = days
            .iter()
            .map(|(day, pack, receipt)| packed_rollups::row(*day, *pack, receipt));
        let rows = rows_of(self.packed, rows);
        Ok(write_series(&*self.target.sink, self.packed, &self.key, rows, stamp).await?)
    }

    /// The receipts go first, so that no hour is ever without one, and are marked complete last.
    ///
    /// A day's hours are all replaced, even those that have not changed. Otherwise an older job could
    /// still slip one in among them.
    pub async fn store(&self, days: &[NewDay], stamp: Stamp) -> Result<()> {
        let begun = days.iter().map(|day| {
            let receipt = Receipt {
                is_complete: false,
                ..day.receipt.clone()
            };
            (day.start, Some(&day.pack[..]), receipt.to_bytes())
        });
        self.write_days(begun.collect(), stamp).await?;
        let hours: Vec<Hour> = days.iter().flat_map(|day| &day.hours).cloned().collect();
        for run in hours.chunk_by(|a, b| a.start + HOUR == b.start) {
            let range = run[0].range().hull(run[run.len() - 1].range());
            let writing = Writing {
                replaces: Some(range),
                ..stamp.into()
            };
            let rows = hourly_rollups::rows(self.typed, run);
            write_series(&*self.target.sink, self.typed, &self.key, rows, writing).await?;
        }
        let complete = days.iter().filter(|day| day.receipt.is_complete);
        let complete = complete.map(|day| (day.start, None, day.receipt.to_bytes()));
        self.write_days(complete.collect(), stamp.next()).await
    }

    /// Makes the packs of some ascending days equal to their hours, whoever wrote those. A receipt
    /// goes with its pack. Returns how many days it packed.
    pub async fn repack(&self, days: &[i64], stored: &StoredDays, stamp: Stamp) -> Result<usize> {
        let Some((&first, &last)) = days.first().zip(days.last()) else {
            return Ok(0);
        };
        let hours = self.hours(TimeRange::new(first, last + DAY)).await?;
        let mut changed = Vec::new();
        for &day in days {
            let new = pack(hours_of_day(&hours, day)).unwrap_or_default();
            if new != stored.get(&day).map_or(NOTHING, |stored| &stored.pack) {
                changed.push((day, new));
            }
        }
        let rows = changed
            .iter()
            .map(|(day, pack)| (*day, Some(&pack[..]), NOTHING.to_vec()));
        self.write_days(rows.collect(), stamp).await?;
        Ok(changed.iter().filter(|(_, pack)| !pack.is_empty()).count())
    }
}

/// Those of some ascending hours that lie in the day with this start.
pub fn hours_of_day(hours: &[Hour], day: i64) -> &[Hour] {
    let before = |time: i64| hours.partition_point(|hour| hour.start < time);
    &hours[before(day)..before(day + DAY)]
}
