//! Trackers that freeze or send again, fuel that goes overnight, and rankings that reach today.

use serde_json::{Value, json};

use crate::harness::*;
use crate::vehicle_cases::{DAY_RANGE, event, minutes};

const HEADER: &str = "device_id,ts,lat,lon,speed,rpm,fuel_pct\n";

fn events() -> String {
    let mut file = HEADER.to_owned();
    let frozen = |n: i64| {
        if (5..=24).contains(&n) {
            5_000
        } else {
            n * 1_000
        }
    };
    file += &minutes("frozen", (0..=30).map(frozen), "60,2000,");
    file += &minutes("stuck", [0; 20], "60,2000,");
    for (device, overnight_loss) in [("robbed", 30), ("thirsty", 0)] {
        let per_km = if device == "thirsty" { 0.2 } else { 0.1 };
        for (start_s, start_km, lost) in [(-12 * 3_600, 0, 0), (0, 50, overnight_loss)] {
            file.extend((0..=50).map(|n| {
                let fuel = 90.0 - (start_km + n) as f64 * per_km - f64::from(lost);
                event(
                    device,
                    start_s + n * 60,
                    (start_km + n) * 1_000,
                    &format!("60,2000,{fuel}"),
                )
            }));
        }
    }
    for delay_s in [0, 90] {
        file.extend((0..=20).map(|n| event("resent", delay_s + n * 60, n * 1_000, "60,2000,")));
    }
    file + &minutes("no-rpm", (0..=5).map(|n| n * 1_000), "60,,")
}

#[track_caller]
fn assert_near(value: &Value, truth: f64, answer: &Value) {
    assert!(
        (value.as_f64().unwrap() - truth).abs() <= 0.02 * truth + 1e-6,
        "{truth}: {answer}"
    );
}

async fn faulty_trackers_give_the_true_day(store: Store) {
    let fixture = Fixture::new(store, &[&events()]).await;
    for is_rolled_up in [false, true] {
        let api = match is_rolled_up {
            false => fixture.serve("").await,
            true => fixture.serve_rolled_up("", "").await,
        };
        let ask = async |device: &str, route: &str| {
            api.get(&format!("/v1/devices/{device}/{route}?{DAY_RANGE}"))
                .await
        };
        for (device, km) in [("frozen", 30.0), ("stuck", 19.0), ("resent", 20.0)] {
            let answer = ask(device, "summary").await;
            assert_near(&answer["days"][0]["distance_m"], km * 1e3, &answer);
            assert_near(&answer["days"][0]["idle_s"], 0.0, &answer);
        }
        assert_hint(&ask("frozen", "summary").await, "frozen");
        assert_hint(&ask("stuck", "trips").await, "frozen");

        let robbed = ask("robbed", "summary").await;
        assert_near(&robbed["days"][0]["fuel_used_pct"], 5.0, &robbed);
        assert_near(&robbed["days"][0]["parked_fuel_loss_pct"], 30.0, &robbed);
        let ranking = api
            .get(&format!("/v1/fleet/ranking?by=fuel_per_100km&{DAY_RANGE}"))
            .await;
        assert_eq!(ranking["devices"][0]["name"], "thirsty", "{ranking}");
        assert_eq!(
            pluck(&ask("no-rpm", "trips").await["trips"], "idle_s"),
            json!([null])
        );
    }
}

on_both_stores!(faulty_trackers_give_the_true_day);

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_ranking_counts_today_and_a_new_vehicle() {
    let drive = |device: &str, end: i64, km: i64| -> String {
        let fix = |n: i64| {
            format!(
                "{device},{},{},10,,,\n",
                end - (km - n) * MINUTE,
                50.0 + n as f64 * 0.008_993_2
            )
        };
        (0..=km).map(fix).collect()
    };
    let days_ago = |days: i64| now() - now() % DAY - days * DAY + 12 * HOUR;
    let fixture = Fixture::new(
        Store::Cassandra,
        &[&format!("{HEADER}{}", drive("known", days_ago(4), 10))],
    )
    .await;
    let keyspace = fixture.keyspace.as_ref().unwrap();
    keyspace.run("rollup").await.ok();
    // It goes on from where the first drive ended.
    let back: String = (0..=10)
        .map(|n| {
            format!(
                "known,{},{},10,,,\n",
                now() - (11 - n) * MINUTE,
                50.0 + (10 - n) as f64 * 0.008_993_2
            )
        })
        .collect();
    let later = fixture.files.write(
        "later.csv",
        format!("{HEADER}{back}{}", drive("new", now() - MINUTE, 5)),
    );
    keyspace.run(&format!("load events {later}")).await.ok();
    let ranking = keyspace
        .serve("")
        .await
        .get("/v1/fleet/ranking?from=now-7d&by=distance")
        .await;
    assert_eq!(
        pluck(&ranking["devices"], "name"),
        json!(["known", "new"]),
        "{ranking}"
    );
    assert_near(&ranking["devices"][0]["value"], 20_000.0, &ranking);
    assert_near(&ranking["devices"][1]["value"], 5_000.0, &ranking);
}
