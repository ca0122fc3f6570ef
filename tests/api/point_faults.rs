//! The list of points that need someone.

use serde_json::json;

use crate::harness::*;

/// Three weeks of a site, up to now. Each name says what is the matter with its point, if anything.
fn readings() -> String {
    let (end, mut rows) = (now(), "site,point_id,ts,value,quality\n".to_owned());
    for step in 0..21 * 48 {
        let (time, mut add) = (
            end - step * 30 * MINUTE,
            |point: &str, time: i64, value: f64, quality: u8| {
                rows += &format!("S,{point},{time},{value},{quality}\n")
            },
        );
        let wave = |step: i64| (200.0 + 20.0 * (step as f64 / 7.6).sin()).round() / 10.0;
        let register = (90_000 - 3 * step) as f64;
        add("healthy", time, wave(step), 0);
        add("setpoint", time, 21.0, 0);
        add(
            "pump at rest",
            time,
            f64::from(step > 400 && step % 6 < 2),
            0,
        );
        add("stuck", time, wave(step.max(48)), 0);
        add(
            "sentinel",
            time,
            if step < 96 { -999.0 } else { wave(step) },
            0,
        );
        add(
            "false meter",
            time,
            if step == 0 { 0.0 } else { register },
            0,
        );
        add("flagged", time, wave(step), u8::from(step < 10));
        if step >= 12 {
            add("silent", time, wave(step), 0);
        }
        if step % 48 == 40 {
            add("daily meter", time, register, 0);
        }
        if step >= 10 && (step * step) % 37 < 4 {
            add("on change", time, wave(step), 0);
        }
    }
    for hour in 0..100 {
        rows += &format!("Old,long dead,{},{hour},0\n", end - 300 * DAY - hour * HOUR);
    }
    rows + &format!("S,new,{end},1,0\n")
}

async fn the_broken_points_are_listed_and_the_quiet_ones_are_not(store: Store) {
    let fixture = Fixture::new(store, &[&readings()]).await;
    let api = fixture.serve_rolled_up("", "--cache-mb 0").await;
    let listed = async || {
        let answer = api.get("/v1/latest?site=*&fault=any").await;
        assert_hint(&answer, "\"new\"");
        (
            pluck(&answer["points"], "point_id"),
            pluck(&pluck(&answer["points"], "fault"), "kind"),
        )
    };
    let names = json!([
        "long dead",
        "false meter",
        "flagged",
        "sentinel",
        "silent",
        "stuck"
    ]);
    let expected = (
        names,
        json!([
            "silent",
            "implausible",
            "bad_quality",
            "implausible",
            "silent",
            "stuck"
        ]),
    );
    assert_eq!(listed().await, expected);
    assert!(
        api.get("/v1/sites/S/latest?point=stuck").await["points"][0]["fault"]["detail"]
            .as_str()
            .unwrap()
            .contains("24 hours")
    );
    assert_eq!(
        api.text("/v1/sites/S/latest?fault=stuck,silent&format=csv")
            .await
            .lines()
            .count(),
        3
    );
    let (_, alert) = api
        .promql(
            "query",
            &[("query", r#"count by (site) (point_fault{kind="silent"})"#)],
        )
        .await;
    assert_eq!(
        pluck(&alert["data"]["result"], "metric"),
        json!([{"site": "Old"}, {"site": "S"}])
    );

    if let Some(keyspace) = &fixture.keyspace {
        keyspace.run("rollup --incremental").await.ok();
        assert_eq!(listed().await, expected);
    }
}

on_both_stores!(the_broken_points_are_listed_and_the_quiet_ones_are_not);
