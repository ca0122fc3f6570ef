//! Walks a table round the token ring, however many of its rows have expired.

use std::sync::Arc;

use async_stream::try_stream;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use scylla::response::query_result::QueryRowsResult;

use super::bind::{Bound, stored_times};
use super::connect::Cassandra;
use super::pages::Select;
use super::tombstones::halves;
use super::{cql, decode};
use crate::answer::error::{Obstacle, Result};
use crate::store::scan::Lane;
use crate::table::cell::{Cell, CqlType};
use crate::table::column::{Column, EpochUnit, Source};
use crate::time::{ALL_TIME, TimeRange};

const TOKEN_RANGES: i128 = 16;
/// A walk of some times may pass over many partitions to fill a page, so each statement gets few.
const TOKEN_RANGES_OF_SOME_TIMES: i128 = 1_024;
/// Each row of a walk is a partition for the cluster to open, so its pages start small.
const FIRST_ROWS: usize = 100;

pub struct Walk {
    pub source: Source,
    /// Each row has its token, and then these.
    pub selected: Vec<Column>,
    pub partition_key: Vec<String>,
    /// The first clustering column, if it is a time. A walk can be cut by it too.
    pub time: Option<(Column, EpochUnit)>,
    /// Otherwise it gives one row of each partition.
    pub gives_every_row: bool,
    pub lane: Arc<Lane>,
}

/// The rows that one statement of a walk covers.
#[derive(Clone, Copy)]
pub struct Area {
    first_token: i64,
    last_token: i64,
    times: TimeRange,
    /// How often it has been cut.
    cuts: usize,
}

impl Area {
    /// The ring, in equal ranges of Murmur3 tokens.
    pub fn round_the_ring(times: TimeRange) -> impl Iterator<Item = Self> {
        let ranges = if times == ALL_TIME {
            TOKEN_RANGES
        } else {
            TOKEN_RANGES_OF_SOME_TIMES
        };
        let start = move |range: i128| i128::from(i64::MIN) + (range << 64) / ranges;
        (0..ranges).map(move |range| Self {
            first_token: start(range) as i64,
            last_token: (start(range + 1) - 1) as i64,
            times,
            cuts: 0,
        })
    }

    /// A read that fails costs far more than one that does not, so it is halved twice.
    fn quarters(self, can_cut_time: bool) -> Option<Vec<Self>> {
        let again = |half: Self| half.halves(can_cut_time).map_or(vec![half], Vec::from);
        Some(
            self.halves(can_cut_time)?
                .into_iter()
                .flat_map(again)
                .collect(),
        )
    }

    /// Tombstones may lie in many partitions or in one, so it is cut by token and by time in turn.
    fn halves(self, can_cut_time: bool) -> Option<[Self; 2]> {
        let area = Self {
            cuts: self.cuts + 1,
            ..self
        };
        let by_token = (self.first_token < self.last_token).then(|| {
            let middle = self
                .first_token
                .midpoint(self.last_token)
                .min(self.last_token - 1);
            [
                Self {
                    last_token: middle,
                    ..area
                },
                Self {
                    first_token: middle + 1,
                    ..area
                },
            ]
        });
        let by_time = halves(self.times).filter(|_| can_cut_time);
        let by_time = by_time.map(|halves| halves.map(|times| Self { times, ..area }));
        if self.cuts % 4 < 2 {
            by_token.or(by_time)
        } else {
            by_time.or(by_token)
        }
    }
}

impl Walk {
    pub fn kinds(&self) -> impl Iterator<Item = CqlType> + use<'_> {
        [CqlType::Bigint]
            .into_iter()
            .chain(self.selected.iter().map(|column| column.kind))
    }

    pub fn statement(&self, time: Option<&Column>) -> String {
        cql::walk(
            &self.source,
            &self.selected,
            &self.partition_key,
            time,
            self.gives_every_row,
        )
    }

    /// `None` if the time column cannot hold any of the area's times.
    fn select(&self, area: Area) -> Option<Select> {
        let tokens = [area.first_token, area.last_token];
        let mut values = tokens
            .map(|token| (CqlType::Bigint, Cell::Int(token)))
            .to_vec();
        let time = self.time.as_ref().filter(|_| area.times != ALL_TIME);
        if let Some((column, unit)) = time {
            values.extend(stored_times(column.kind, *unit, area.times)?);
        }
        Some(Select {
            most_rows: usize::MAX,
            cql: self.statement(time.map(|(column, _)| column)).into(),
            values: Bound::of(values)?,
            first_rows: Some(FIRST_ROWS),
            is_among_tombstones: area.cuts > 0,
            lane: self.lane.clone(),
        })
    }

    fn last_token(&self, page: &QueryRowsResult) -> Result<Option<i64>> {
        let tokens = decode::rows(page, self.kinds(), |cells| {
            cells.next(CqlType::Bigint).integer()
        })?;
        Ok(tokens.last().copied().flatten())
    }
}

impl Cassandra {
    /// The pages of an area. A partition may come more than once.
    pub(super) fn walk(
        &self,
        walk: Arc<Walk>,
        area: Area,
    ) -> BoxStream<'static, Result<QueryRowsResult>> {
        let cassandra = self.clone();
        try_stream! {
            let mut areas = vec![area];
            while let Some(mut unread) = areas.pop() {
                let Some(select) = walk.select(unread) else { continue };
                let mut pages = cassandra.pages(select);
                loop {
                    match pages.try_next().await {
                        Ok(None) => break,
                        Ok(Some(page)) => {
                            let reached = walk.last_token(&page)?;
                            unread.first_token = reached.unwrap_or(unread.first_token);
                            yield page;
                        }
                        Err(error) => {
                            let parts = unread.quarters(walk.time.is_some());
                            let parts = parts.filter(|_| error.is(Obstacle::Tombstones));
                            areas.extend(parts.ok_or(error)?);
                            break;
                        }
                    }
                }
            }
        }
        .boxed()
    }
}
