//! The floor: the bare driver sends the same partition reads, and throws the rows away undecoded.

use std::ops::Range;

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use scylla::client::session::Session;
use scylla::client::session_builder::SessionBuilder;
use scylla::response::{PagingState, PagingStateResponse};
use scylla::serialize::row::SerializeRow;
use scylla::statement::prepared::PreparedStatement;
use scylla::value::{CqlDate, CqlTimestamp};

use crate::seed::{DAY, vehicle};
use crate::services::node;

const READS_IN_FLIGHT: usize = 16;
const PAGE_ROWS: i32 = 5_000;

pub struct Floor {
    session: Session,
    readings: PreparedStatement,
    events: PreparedStatement,
    latest: PreparedStatement,
}

/// Days are numbered from 1970.
#[derive(Clone)]
pub enum Read {
    Readings {
        points: Range<usize>,
        days: Range<i64>,
    },
    Events {
        days: Range<i64>,
    },
    Latest(&'static str),
}

impl Floor {
    pub async fn connect() -> Result<Self> {
        Self::on("bench").await
    }

    pub async fn on(keyspace: &str) -> Result<Self> {
        let session = SessionBuilder::new()
            .known_node(node())
            .use_keyspace(keyspace, false)
            .build()
            .await?;
        let readings = "SELECT ts, value, quality FROM readings_by_point_day \
                        WHERE site = 'HQ' AND point_id = ? AND day = ? AND ts >= ? AND ts < ?";
        let events = "SELECT ts, lat, lon, speed, heading, fuel_pct, rpm, io_flags FROM \
                      device_events WHERE device_id = ? AND bucket = ? AND ts >= ? AND ts < ?";
        let latest = session
            .prepare("SELECT point_id, ts, value FROM latest_by_site WHERE site = ?")
            .await?;
        Ok(Self {
            readings: session.prepare(readings).await?,
            events: session.prepare(events).await?,
            latest,
            session,
        })
    }

    pub async fn has_site(&self, site: &'static str) -> Result<bool> {
        Ok(self.read(&Read::Latest(site)).await? > 0)
    }

    async fn partition(
        &self,
        statement: &PreparedStatement,
        values: impl SerializeRow,
    ) -> Result<usize> {
        let mut statement = statement.clone();
        let mut state = PagingState::start();
        let mut rows = 0;
        statement.set_page_size(PAGE_ROWS);
        loop {
            let (page, more) = self
                .session
                .execute_single_page(&statement, &values, state)
                .await?;
            rows += page.into_rows_result()?.rows_num();
            let PagingStateResponse::HasMorePages { state: next } = more else {
                return Ok(rows);
            };
            state = next;
        }
    }

    async fn days<K: scylla::serialize::value::SerializeValue>(
        &self,
        statement: &PreparedStatement,
        keys: impl Iterator<Item = (K, i64)>,
    ) -> Result<usize> {
        let values = keys.map(|(key, day)| {
            (
                key,
                CqlDate(day as u32 + (1 << 31)),
                CqlTimestamp(day * DAY),
                CqlTimestamp((day + 1) * DAY),
            )
        });
        let reads = stream::iter(values).map(|values| self.partition(statement, values));
        reads
            .buffer_unordered(READS_IN_FLIGHT)
            .try_fold(0, async |all, rows| Ok(all + rows))
            .await
    }

    /// Returns the number of rows.
    pub async fn read(&self, read: &Read) -> Result<usize> {
        match read.clone() {
            Read::Readings { points, days } => {
                let keys = days.flat_map(|day| {
                    points
                        .clone()
                        .map(move |point| (format!("L3-Z0{point}.CO2"), day))
                });
                self.days(&self.readings, keys).await
            }
            Read::Events { days } => {
                self.days(&self.events, days.map(|day| (vehicle(0), day)))
                    .await
            }
            Read::Latest(site) => self.partition(&self.latest, (site,)).await,
        }
    }
}
