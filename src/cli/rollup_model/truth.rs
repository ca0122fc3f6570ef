//! What was really measured, which knows nothing of hours, packs or receipts.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::world::World;
use crate::jobs::Target;
use crate::store::{Nulls, write_series};
use crate::table::Table;
use crate::table::cell::{Cell, Key};
use crate::table::key::SeriesKey;
use crate::testing::OCTOBER;
use crate::time::{DAY, HOUR, MINUTE, Order, TimeRange};

/// It crosses the end of a month.
pub const SPAN: TimeRange = TimeRange::new(OCTOBER - 4 * DAY, OCTOBER + 4 * DAY);
const FIXES_OF_A_TRIP: i64 = 11;
const DEGREES_OF_100_M: f64 = 0.000_899_3;

/// A point has a reading at each time. A van makes a round trip, whose ten legs are each that many
/// hundred metres.
pub struct Subject {
    pub table: Arc<Table>,
    pub key: Arc<SeriesKey>,
    pub is_van: bool,
    /// With what has expired or was trimmed off, and without what was deleted.
    pub values: BTreeMap<i64, i64>,
    /// Where rows have gone or are about to. A change there could not be told from that, so none is made.
    pub sealed: Vec<TimeRange>,
}

impl Subject {
    pub fn new(target: &Target, name: &str) -> Self {
        let (tables, is_van) = (&target.backend.tables, name.starts_with("van"));
        let (table, key) = match is_van {
            true => (tables.events(), tables.device(name).unwrap()),
            false => (tables.readings(), SeriesKey::of_texts(["HQ", name])),
        };
        Self {
            table: table.unwrap().clone(),
            key,
            is_van,
            values: BTreeMap::new(),
            sealed: Vec::new(),
        }
    }

    /// The times in a range at which it usually reports.
    pub fn usual_times(&self, range: TimeRange) -> Vec<i64> {
        let (phase, interval) = if self.is_van {
            (3 * HOUR, 6 * HOUR)
        } else {
            (0, 20 * MINUTE)
        };
        (SPAN.from + phase..SPAN.to)
            .step_by(interval as usize)
            .filter(|&time| range.contains(time))
            .collect()
    }

    pub fn is_open(&self, time: i64) -> bool {
        !self.sealed.iter().any(|sealed| sealed.contains(time))
    }

    /// The times of the raw rows of one value.
    fn row_times(&self, time: i64) -> impl Iterator<Item = (i64, i64)> + use<> {
        (0..if self.is_van { FIXES_OF_A_TRIP } else { 1 })
            .map(move |fix| (fix, time + fix * MINUTE))
    }

    pub fn rows(&self, time: i64) -> Vec<(i64, Vec<Cell<'static>>)> {
        let value = self.values[&time] as f64;
        let cells = |fix: i64| match self.is_van {
            true => {
                let north = fix.min(FIXES_OF_A_TRIP - 1 - fix) as f64 * value * DEGREES_OF_100_M;
                vec![
                    Cell::Double(47.0 + north),
                    Cell::Double(8.0),
                    Cell::Float(value as f32 * 6.0),
                ]
            }
            false => vec![Cell::Double(value)],
        };
        self.row_times(time)
            .map(|(fix, at)| (at, cells(fix)))
            .collect()
    }

    pub async fn write(&self, target: &Target, times: &[i64]) {
        let mut rows = self.table.builder(0);
        for (time, cells) in times.iter().flat_map(|&time| self.rows(time)) {
            rows.push(time, cells);
        }
        let written = write_series(
            &*target.sink,
            &self.table,
            &self.key,
            rows.finish(Order::Asc),
            Nulls::Skip,
        );
        written.await.unwrap();
    }

    pub fn places(&self, times: &[i64]) -> Vec<(Vec<Key>, i64)> {
        let partition = |time: i64| {
            self.table.partition_key(
                &self.key,
                &self.table.bucket.as_ref().unwrap().bucket_at(time),
                0,
            )
        };
        times
            .iter()
            .flat_map(|&time| self.row_times(time))
            .map(|(_, time)| (partition(time), time))
            .collect()
    }

    pub async fn remove_rows(&self, target: &Target, times: &[i64]) {
        for (partition, time) in self.places(times) {
            target
                .sink
                .delete(&self.table, [partition, vec![Key::Int(time)]].concat())
                .await
                .unwrap();
        }
    }

    /// The values of each window.
    fn windows(&self, step: i64) -> Vec<Vec<i64>> {
        let starts = (SPAN.from..SPAN.to).step_by(step as usize);
        starts
            .map(|start| {
                self.values
                    .range(start..start + step)
                    .map(|(_, &value)| value)
                    .collect()
            })
            .collect()
    }

    async fn assert_seals_are_as_raw_rows(&self, world: &World, story: &[String]) {
        let name = self.key.texts.last().unwrap();
        let route = match self.is_van {
            true => format!("devices/{name}/trips?"),
            false => format!("sites/HQ/trend?point={name}&width=5000&"),
        };
        let answer = async |source: &str| {
            let mut answer = world
                .get(&format!(
                    "/v1/{route}from={}&to={}&source={source}",
                    SPAN.from, SPAN.to
                ))
                .await;
            answer["stats"].take();
            answer
        };
        assert!(
            answer("auto").await == answer("raw").await,
            "{name} after {story:#?}"
        );
    }

    pub async fn assert_answers(&self, world: &World, story: &[String]) {
        let range = format!("from={}&to={}", SPAN.from, SPAN.to);
        let name = self.key.texts.last().unwrap();
        self.assert_seals_are_as_raw_rows(world, story).await;
        if self.is_van {
            let summary = world
                .get(&format!("/v1/fleet/summary?device={name}&{range}"))
                .await;
            let of_day = |day: &Value| {
                json!([
                    day["events"],
                    (day["distance_m"].as_f64().unwrap() / 1e3).round() as i64
                ])
            };
            let days = Vec::from_iter(summary["rows"].as_array().unwrap().iter().map(of_day));
            let truth = self.windows(DAY).into_iter().map(|trips| {
                json!([
                    trips.len() as i64 * FIXES_OF_A_TRIP,
                    trips.iter().sum::<i64>()
                ])
            });
            assert_eq!(days, Vec::from_iter(truth), "{name} after {story:#?}");
            let ranking = world
                .get(&format!("/v1/fleet/ranking?device={name}&{range}"))
                .await;
            let km = (ranking["devices"][0]["value"].as_f64().unwrap() / 1e3).round() as i64;
            return assert_eq!(
                km,
                self.values.values().sum::<i64>(),
                "{name} after {story:#?}"
            );
        }
        for (step, width) in [("1h", HOUR), ("1d", DAY)] {
            let answer = world.get(&format!("/v1/sites/HQ/aggregates?point={name}&{range}&step={step}&agg=count,max,last,mean")).await;
            let line = &answer["series"][0];
            for (window, values) in self.windows(width).iter().enumerate() {
                let figure = |name: &str| line[name][window].as_f64();
                let sum = figure("mean").map(|mean| (mean * values.len() as f64).round());
                let figures = [figure("count"), figure("max"), figure("last"), sum];
                let truth = [
                    Some(values.len() as i64),
                    values.iter().max().copied(),
                    values.last().copied(),
                    values.iter().copied().reduce(|a, b| a + b),
                ];
                assert_eq!(
                    figures,
                    truth.map(|truth| truth.map(|truth| truth as f64)),
                    "{name}, {step} window {window}, after {story:#?}"
                );
            }
        }
    }
}
