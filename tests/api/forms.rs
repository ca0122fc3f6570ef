//! What a page's forms ask for, so that the page needs no rule of its own.

use serde_json::json;

use crate::harness::*;

const CATALOG: &str = "point,unit,kind,submeter_of\nA,kWh,cumulative,\nB,kWh,cumulative,\nSUB,kWh,cumulative,A\nT*,°C,gauge,\n";
const SITE: &str = "/v1/sites/S/aggregates";

/// Hourly readings from 25 February to 5 April. `A` uses 0.1 an hour and once reads zero, and `B` uses 2.
fn readings() -> String {
    let mut rows = "site,point_id,ts,value\n".to_owned();
    for hour in 0..39 * 24 {
        let (time, hours) = (at("2026-02-25 00:00") + hour * HOUR, hour as f64);
        let a = if time == at("2026-03-10 12:00") {
            0.0
        } else {
            9000.0 + hours / 10.0
        };
        let points = [
            ("A", a),
            ("B", 2.0 * hours),
            ("SUB", hours / 20.0),
            ("T1", 10.0),
            ("T2", 20.0),
            ("UNKNOWN", hours),
        ];
        rows.extend(points.map(|(point, value)| format!("S,{point},{time},{value}\n")));
    }
    rows
}

async fn serve(store: Store) -> (Fixture, Service) {
    let fixture = Fixture::new(store, &[&readings()]).await;
    let api = fixture
        .serve(&format!(
            "--points {}",
            fixture.files.write("points.csv", CATALOG)
        ))
        .await;
    (fixture, api)
}

async fn ranges_groups_and_files_are_as_a_form_means_them(store: Store) {
    let (_fixture, api) = serve(store).await;
    let march = "from=2026-03&to=2026-03/end&tz=Europe/London&step=all";
    let value_of =
        async |query: &str| api.get(&format!("{SITE}?{march}&{query}")).await["series"][0].clone();
    // The clocks go forward, so March has 743 hours.
    assert_close(
        &value_of("point=A&point=B&agg=auto&combine=auto").await["auto"],
        json!([743.0 * 2.1]),
    );
    assert_close(
        &value_of("match=T*&agg=auto&combine=auto").await["auto"],
        json!([15.0]),
    );
    assert_close(
        &value_of("match=T*&agg=max&combine=auto").await["max"],
        json!([20.0]),
    );

    let aligned = api.get(&format!("{SITE}?point=B&agg=increase&step=1d&from=2026-03-02T09:00&to=2026-03-03T09:00&align=true")).await;
    assert_close(&aligned["series"][0]["increase"], json!([48.0, 48.0]));
    assert_eq!(aligned["end"], at("2026-03-04 00:00"));

    let file = api.send(&format!("{SITE}?point=A&agg=increase&step=1d&from=2026-03-02&to=2026-03-02/end&tz=Asia/Tokyo&during=08:00-11:00&format=csv&digits=10")).await;
    let name = file.headers()["content-disposition"]
        .to_str()
        .unwrap()
        .to_owned();
    assert!(
        name.contains("during-0800-1100_2026-03-02_2026-03-03.csv"),
        "{name}"
    );
    let text = file.text().await.unwrap();
    assert!(
        text.lines()
            .nth(1)
            .unwrap()
            .split(',')
            .any(|cell| cell == "0.3"),
        "{text}"
    );
}

async fn notes_and_refusals_have_codes(store: Store) {
    let (_fixture, api) = serve(store).await;
    let days = format!("{SITE}?from=2026-03-02&to=2026-03-16&step=1d");
    let note_of = async |query: &str| {
        let answer = api.get(&format!("{days}&{query}")).await;
        assert_hint(&answer, answer["notes"][0]["text"].as_str().unwrap());
        answer["notes"][0].clone()
    };
    for (query, code, name) in [
        ("point=B&agg=sum", "register_has_no_sum", "B"),
        ("point=UNKNOWN&agg=auto", "mean_of_register", "UNKNOWN"),
    ] {
        let note = note_of(query).await;
        assert_eq!(
            (&note["code"], &note["names"]),
            (&json!(code), &json!([name]))
        );
    }
    let rejected = note_of("point=A&agg=increase").await;
    assert_eq!(rejected["code"], "rejected");
    assert_eq!(
        at(rejected["spans"][0]["from"].as_str().unwrap()),
        at("2026-03-10 12:00")
    );

    for (query, reason) in [
        ("point=A&point=SUB&agg=auto&combine=auto", "counts_twice"),
        ("point=A&point=T1&agg=auto&combine=auto", "mixed_units"),
        ("point=A&agg=cost", "no_tariff"),
    ] {
        let (status, problem) = api.answer(&format!("{days}&{query}")).await;
        assert_eq!(
            (status, &problem["reason"]),
            (400, &json!(reason)),
            "{query}"
        );
    }
}

on_both_stores!(
    ranges_groups_and_files_are_as_a_form_means_them,
    notes_and_refusals_have_codes
);
