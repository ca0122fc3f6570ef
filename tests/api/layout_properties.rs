//! Generated layouts, with keys, buckets and a metric in any legal order: `inspect`, then `serve`,
//! must give back exactly what plain CQL wrote, from every tier.

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::harness::*;
use crate::layouts::{inspected, serve_inspected, timeuuid};

/// A bucket's columns, each as its name, its type and the strftime format of its CQL value.
type Bucket = &'static [(&'static str, &'static str, &'static str)];

const BUCKETS: &[Bucket] = &[
    &[],
    &[("day", "date", "'%F'")],
    &[("day", "int", "%Y%m%d")],
    &[("day", "text", "'%d-%m-%Y'")],
    &[("day", "timestamp", "'%F 00:00+0000'")],
    &[("month", "text", "'%Y-%m'")],
    &[("year", "int", "%Y"), ("month", "tinyint", "%-m")],
    &[
        ("year", "smallint", "%Y"),
        ("month", "int", "%-m"),
        ("day", "int", "%-d"),
    ],
    &[("day", "date", "'%F'"), ("hour", "int", "%-H")],
];
const SERIES: [(&str, &str); 4] = [("a", "temp"), ("a", "hum"), ("b", "temp"), ("b", "hum")];

#[derive(Clone, Debug)]
struct Layout {
    bucket: Bucket,
    time_type: &'static str,
    /// The primary key, in its order.
    key: Vec<&'static str>,
    partition_key_len: usize,
    /// For each column of the key.
    is_descending: Vec<bool>,
}

fn layouts() -> impl Strategy<Value = Layout> {
    let directions = prop_oneof![
        Just(vec![false; 6]),
        Just(vec![true; 6]),
        prop::collection::vec(any::<bool>(), 6)
    ];
    let time_types = select(&["timestamp", "timeuuid", "bigint"][..]);
    (select(BUCKETS), time_types, 0..3usize, directions).prop_flat_map(
        |(bucket, time_type, keys_after_time, is_descending)| {
            // Something has to be the partition key.
            let keys_after_time = keys_after_time.min(1 + bucket.len());
            let (before, after) = ["device", "metric"].split_at(2 - keys_after_time);
            let before: Vec<&str> = before
                .iter()
                .copied()
                .chain(bucket.iter().map(|column| column.0))
                .collect();
            (1..=before.len(), Just(before).prop_shuffle()).prop_map(
                move |(partition_key_len, before)| Layout {
                    bucket,
                    time_type,
                    key: [&before[..], &["ts"], after].concat(),
                    partition_key_len,
                    is_descending: is_descending.clone(),
                },
            )
        },
    )
}

impl Layout {
    fn definition(&self) -> String {
        let bucket: String = self
            .bucket
            .iter()
            .map(|(name, kind, _)| format!("{name} {kind}, "))
            .collect();
        let (partition, clustering) = self.key.split_at(self.partition_key_len);
        let direction = |(name, &is_descending): (&&str, &bool)| {
            format!("{name} {}", if is_descending { "DESC" } else { "ASC" })
        };
        let order: Vec<String> = clustering
            .iter()
            .zip(&self.is_descending)
            .map(direction)
            .collect();
        format!(
            "(device text, metric text, {bucket}ts {}, v int, PRIMARY KEY (({}), {})) WITH \
             CLUSTERING ORDER BY ({})",
            self.time_type,
            partition.join(", "),
            clustering.join(", "),
            order.join(", ")
        )
    }

    fn columns(&self) -> String {
        let bucket: String = self
            .bucket
            .iter()
            .map(|(name, ..)| format!(", {name}"))
            .collect();
        format!("(device, metric, ts, v{bucket})")
    }

    fn values(&self, (device, metric): (&str, &str), time: i64, value: usize) -> String {
        let clock = chrono::DateTime::from_timestamp_millis(time).unwrap();
        let bucket: String = self
            .bucket
            .iter()
            .map(|(.., format)| format!(", {}", clock.format(format)))
            .collect();
        let stored = if self.time_type == "timeuuid" {
            timeuuid(time, 1)
        } else {
            time.to_string()
        };
        format!("'{device}', '{metric}', {stored}, {value}{bucket}")
    }
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn any_legal_order_of_keys_buckets_and_metric_gives_back_its_rows() {
    let keyspace = Keyspace::empty().await;
    let files = Files::new();
    let layouts = sample(14, prop::collection::vec(layouts(), 30));
    let new_year = at("2026-01-01");
    let mut times: Vec<i64> = sample(
        15,
        prop::collection::vec(new_year - 40 * DAY..new_year + 40 * DAY, 20),
    );
    times.extend([
        new_year - 1,
        new_year,
        new_year + HOUR - 1,
        new_year + DAY - 1,
    ]);
    times.sort();
    let value = |series: usize, row: usize| series * 100 + row;
    let mut tables = Vec::new();
    for (index, layout) in layouts.iter().enumerate() {
        keyspace
            .cql(&format!("CREATE TABLE t{index} {}", layout.definition()))
            .await;
        let mut rows = Vec::new();
        for (number, series) in SERIES.into_iter().enumerate() {
            rows.extend(
                times
                    .iter()
                    .enumerate()
                    .map(|(row, &time)| layout.values(series, time, value(number, row))),
            );
        }
        keyspace
            .insert(&format!("t{index} {}", layout.columns()), rows)
            .await;
        tables.push((format!("t{index}"), ""));
    }
    let api = serve_inspected(&keyspace, &files, &tables, "--page-rows 3").await;
    for (index, layout) in layouts.iter().enumerate() {
        let number = index % SERIES.len();
        let (device, metric) = SERIES[number];
        // The range cuts a bucket at each end.
        let wanted = 3..times.len() - 3;
        let range = format!("from={}&to={}", times[wanted.start], times[wanted.end]);
        let mut expected: Vec<Value> = wanted
            .map(|row| json!([iso(times[row]), value(number, row)]))
            .collect();
        for order in ["asc", "desc"] {
            let path = format!(
                "/v1/tables/t{index}/rows?key.device={device}&key.metric={metric}&{range}&order={order}"
            );
            let rows: Vec<Value> = api
                .all_rows(&path, 7)
                .await
                .iter()
                .map(|row| json!([row["ts"], row["v"]]))
                .collect();
            assert_eq!(rows, expected, "{}", layout.definition());
            expected.reverse();
        }
    }
}

/// The count, the highest and the median of the readings in each window.
fn windows_of(readings: &[(i64, usize)], (from, to): (i64, i64), step: i64) -> [Value; 3] {
    let starts = (from / step * step..to).step_by(step as usize);
    let windows = Vec::from_iter(starts.map(|start| {
        let inside = readings
            .iter()
            .filter(|(time, _)| (start.max(from)..to.min(start + step)).contains(time));
        let mut values = Vec::from_iter(inside.map(|&(_, value)| value as f64));
        values.sort_by(f64::total_cmp);
        values
    }));
    let median = |values: &Vec<f64>| {
        Some((values.get(values.len() / 2)? + values[(values.len() - 1) / 2]) / 2.0)
    };
    [
        windows.iter().map(|values| json!(values.len())).collect(),
        windows.iter().map(|values| json!(values.last())).collect(),
        windows.iter().map(|values| json!(median(values))).collect(),
    ]
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "needs Cassandra"]
async fn seals_packs_and_raw_rows_agree_in_any_layout() {
    let keyspace = Keyspace::empty().await;
    let files = Files::new();
    let layouts = sample(14, prop::collection::vec(layouts(), 30));
    // Three days round a year's end, a little unpunctual, and with two outages.
    let start = at("2025-12-30");
    let noise = sample(
        16,
        prop::collection::vec((0..20 * SECOND, 0..1_000usize), 3 * 144),
    );
    let readings = (0..)
        .zip(noise)
        .filter(|(tick, _)| !(100..130).contains(tick) && !(280..295).contains(tick));
    let readings = Vec::from_iter(
        readings.map(|(tick, (delay, value))| (start + tick * 10 * MINUTE + delay, value)),
    );
    let mut tables = Vec::new();
    for (index, layout) in layouts.iter().enumerate() {
        keyspace
            .cql(&format!("CREATE TABLE t{index} {}", layout.definition()))
            .await;
        let own = readings
            .iter()
            .map(|&(time, value)| layout.values(SERIES[0], time, value));
        // The others lie in months of their own too, so that `inspect` can tell every bucket.
        let others = SERIES[1..].iter().flat_map(|&series| {
            (-20..20).map(move |tick| layout.values(series, start + tick * 37 * HOUR, 9_999))
        });
        keyspace
            .insert(&format!("t{index} {}", layout.columns()), own.chain(others))
            .await;
        tables.push((format!("t{index}"), "--rollup"));
    }
    let config = inspected(&keyspace, &files, &tables).await;
    keyspace.run(&format!("rollup {config}")).await.ok();
    let api = keyspace.serve(&format!("{config} --page-rows 70")).await;

    let questions = (
        0..layouts.len(),
        0..DAY,
        2 * DAY..3 * DAY,
        select(&[5 * MINUTE, 30 * MINUTE, HOUR, DAY][..]),
    );
    for_all(17, 150, questions, async |(index, from, to, step)| {
        let range = (start + from, start + to);
        let series = format!(
            "key.device=a&key.metric=temp&from={}&to={}",
            range.0, range.1
        );
        let path = format!(
            "/v1/tables/t{index}/aggregates?{series}&step={}m",
            step / MINUTE
        );
        let [count, max, median] = windows_of(&readings, range, step);
        let line = async |rest: &str| api.get(&format!("{path}&{rest}")).await["series"][0].take();
        for source in ["auto", "raw"] {
            let summed = line(&format!("agg=count,max&source={source}")).await;
            assert_eq!(
                [&summed["count"], &summed["max"]],
                [&count, &max],
                "{path} {source}"
            );
            assert_eq!(
                line(&format!("agg=median&source={source}")).await["median"],
                median,
                "{path} {source}"
            );
        }
        let tiers = async |agg: &str| {
            pluck(
                &api.get(&format!("{path}&agg={agg}&explain=true")).await["plan"]["segments"],
                "source",
            )
        };
        assert_eq!(
            tiers("median").await,
            json!(["sealed"]),
            "{}",
            layouts[index].definition()
        );
        assert_eq!(
            list(&tiers("max").await).contains(&json!("rollup")),
            step >= HOUR
        );
        let trend = async |source: &str| {
            api.get(&format!(
                "/v1/tables/t{index}/trend?{series}&width=300&source={source}"
            ))
            .await["series"]
                .take()
        };
        assert_eq!(trend("auto").await, trend("raw").await);
    });
}
