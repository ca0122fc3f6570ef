//! Reports from a site's blocks equal those of the raw rows.

use serde_json::{Value, json};

use crate::harness::*;

const CATALOG: &str = "site,point,unit,kind,floor,tariff\n*,M*,kWh,cumulative,,t\n*,T*,°C,gauge,,\n*,*1,,,1,\n*,*2,,,2,\n*,M3,,net,,\n";
const TARIFF: &str = r#"[[tariffs]]
name = "t"
currency = "CHF"
per = "kWh"
tz = "Europe/Zurich"
price = 0.3
daily = 1
bands = [{ during = "22:00-06:00", price = 0.1 }]
"#;

/// Meters with every usual fault, and thermometers with outages, across a month's end and a change of the clocks.
fn readings(site: &str, points: usize, days: i64) -> String {
    let (mut random, mut rows) = (
        fastrand::Rng::with_seed(points as u64),
        "site,point_id,ts,value,quality\n".to_owned(),
    );
    for point in 0..points {
        let interval = [HOUR, 20 * MINUTE, HOUR, DAY][point % 4];
        let (count, offset) = (
            days * DAY / interval,
            if point % 3 == 0 {
                0
            } else {
                random.i64(0..interval)
            },
        );
        let (fault, mut level) = (random.i64(count / 4..count * 3 / 4), 5_000.0);
        for step in 0..count {
            level += (1.0 + random.f64()) * (interval / MINUTE) as f64;
            let is_within =
                |length: i64| (fault..fault + (length / interval).max(1)).contains(&step);
            let meter = match point % 9 {
                1 if is_within(0) => 0.0,
                2 if is_within(0) => 1e9,
                4 if step >= fault => level + 7e6,
                5 if is_within(4 * DAY) => continue,
                6 if step >= fault => continue,
                7 if step < fault => continue,
                _ => level,
            };
            let (time, quality) = (
                at("2026-10-18") + step * interval + offset,
                u8::from(random.u8(..) == 0),
            );
            let temperature = if point == 8 && step == 3 {
                1e30
            } else {
                20.0 + random.f64()
            };
            rows += &format!(
                "{site},M{point},{time},{meter:.2},{quality}\n{site},T{point},{time},{temperature:.2},{quality}\n"
            );
        }
    }
    rows
}

/// A hint's sentences come in the order in which they were found.
fn comparable(mut answer: Value) -> Value {
    let mut sentences = Vec::from_iter(
        answer["hint"]
            .as_str()
            .unwrap_or_default()
            .split(". ")
            .map(|sentence| sentence.trim_end_matches('.').to_owned()),
    );
    sentences.sort();
    json!([answer["series"].take(), answer["ts"].take(), sentences])
}

/// Returns how many series the blocks serve.
async fn assert_equals_raw(api: &Service, query: &str) -> usize {
    let path = format!("/v1/aggregates?site=*&{query}");
    let (ours, raw) = (
        comparable(api.get(&path).await),
        comparable(api.get(&format!("{path}&source=raw")).await),
    );
    let pairs = list(&ours[0]).iter().zip(list(&raw[0]));
    assert!(
        is_close(&ours, &raw, 1.0),
        "{query}\n{:?}\n{}\n{}",
        pairs
            .map(|(a, b)| (a.to_string(), b.to_string()))
            .zip(0..)
            .find(|(_, n)| !is_close(&ours[0][n], &raw[0][n], 1.0)),
        ours[2],
        raw[2]
    );
    let plan = api.get(&format!("{path}&explain=true")).await;
    list(&plan["plan"]["segments"])
        .iter()
        .filter(|segment| segment["source"] == "block")
        .count()
}

async fn serve(fixture: &Fixture) -> Service {
    let config = format!(
        "--points {} --config {}",
        fixture.files.write("points.csv", CATALOG),
        fixture.files.write("config.toml", TARIFF)
    );
    fixture
        .serve_rolled_up(&config, "--max-series 2 --cache-mb 0")
        .await
}

async fn blocks_give_the_figures_statuses_and_hints_of_the_raw_rows(store: Store) {
    let api =
        serve(&Fixture::new(store, &[&readings("A", 18, 22), &readings("B", 3, 22)]).await).await;
    let ranges = [
        "from=2026-10-01&to=2026-11-06&step=1mo",
        "from=2026-10-22&to=2026-11-05&step=1d&tz=Europe/Zurich",
        "from=2026-10-23+05:00&to=2026-11-02+17:00&step=1w&tz=America/New_York&during=mon-fri+08:00-18:00",
        "from=2026-10-29&to=2026-11-02&step=3h&gaps=end",
    ];
    // A point whose readings have ended is read by itself, since its next one may have come.
    const POINTS_THAT_GO_ON: usize = 16;
    assert_equals_raw(
        &api,
        "from=2026-10-01&to=2026-12-01&step=1mo&match=M*&agg=increase&combine=sum&by=site,point",
    )
    .await;
    for range in ranges {
        for (query, least) in [
            (
                "match=M*&agg=increase,rate,cost,count&combine=sum&by=site,point",
                POINTS_THAT_GO_ON,
            ),
            (
                "match=M*&agg=increase&combine=sum&by=floor",
                POINTS_THAT_GO_ON,
            ),
            (
                "match=T*&agg=count,mean,min,max&combine=max&by=site,point",
                POINTS_THAT_GO_ON,
            ),
            ("match=T*&agg=sum&combine=sum&by=site,point", 0),
            (
                "match=M*&of=increase:1h&agg=max&combine=sum",
                POINTS_THAT_GO_ON,
            ),
        ] {
            assert!(
                assert_equals_raw(&api, &format!("{range}&{query}")).await >= least,
                "{range}&{query}"
            );
        }
    }
    assert!(
        assert_equals_raw(
            &api,
            "from=2026-10-20&to=2026-10-21&step=all&match=T*&agg=sum&top=30"
        )
        .await
            > 5
    );
    assert!(
        assert_equals_raw(
            &api,
            "from=2026-10-20&to=2026-11-04&step=all&match=M*&of=increase:1d&agg=max&top=5"
        )
        .await
            > 5
    );
    for others in [
        "agg=p95",
        "tz=Asia/Kolkata&agg=mean",
        "agg=increase&meter=net",
    ] {
        assert_eq!(
            assert_equals_raw(
                &api,
                &format!("from=2026-10-20&to=2026-10-22&step=1d&match=M*&combine=sum&{others}")
            )
            .await,
            0
        );
    }
}

on_both_stores!(blocks_give_the_figures_statuses_and_hints_of_the_raw_rows);

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_new_point_a_backfill_a_load_and_forgetting_all_show() {
    // They take several blocks.
    let fixture = Fixture::new(Store::Cassandra, &[&readings("HQ", 140, 2)]).await;
    let (api, keyspace) = (serve(&fixture).await, fixture.keyspace.as_ref().unwrap());
    let served = async || {
        assert_equals_raw(
            &api,
            "from=2026-10-18&to=2026-10-20&step=1d&match=T*&agg=count,mean&combine=sum",
        )
        .await
    };
    let before = served().await;
    assert!(before > 130);

    keyspace
        .insert_readings("T-new", [(at("2026-10-19"), 7)])
        .await;
    keyspace
        .cql("INSERT INTO latest_by_site (site, point_id) VALUES ('HQ', 'T-new')")
        .await;
    assert_eq!(served().await, before);
    keyspace
        .insert_readings("T0", [(at("2026-10-19 00:30"), 500)])
        .await;
    keyspace.run("rollup").await.ok();
    assert_eq!(served().await, before + 1);

    keyspace
        .run(&format!(
            "load readings {}",
            fixture.files.write(
                "late.csv",
                "site,point_id,ts,value\nHQ,T1,2026-10-19 03:07:01,900\n"
            )
        ))
        .await
        .ok();
    assert_eq!(served().await, 0);
    keyspace
        .run("rollup --incremental --recheck-every 0s")
        .await
        .ok();
    assert_eq!(served().await, before + 1);

    keyspace.cql("DELETE FROM readings_by_point_day WHERE site = 'HQ' AND point_id = 'T-new' AND day = '2026-10-19'").await;
    keyspace
        .run("forget --table readings_by_point_day --key site=HQ --key point_id=T-new --yes")
        .await
        .ok();
    assert_eq!(served().await, 0);
    assert!(
        keyspace
            .texts("SELECT field FROM packed_rollups")
            .await
            .iter()
            .all(|field| field == "value")
    );
}
