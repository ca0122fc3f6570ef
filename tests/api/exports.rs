//! CSV and NDJSON. `tests/python` reads the Parquet files with pyarrow.

use serde_json::Value;

use crate::harness::*;

async fn files_hold_the_same_rows_as_json(store: Store) {
    let many: String = (0..1_500)
        .map(|n| format!("HQ,many,{},{n},0\n", at("2026-10-26 12:00") + n * MINUTE))
        .collect();
    let file = format!(
        "site,point_id,ts,value,quality\nHQ,=SUM(A1),2026-10-27 \
         08:15,-1.5,\nHQ,\"a,\"\"b\",2026-10-27 08:15,,-3\n{many}"
    );
    let api = Fixture::new(store, &[&file])
        .await
        .serve("--page-rows 100")
        .await;
    let path = "/v1/sites/HQ/readings?match=*&from=2026-10-26&to=2026-10-28";
    let lines: Vec<Value> = api
        .text(&format!("{path}&format=ndjson"))
        .await
        .lines()
        .map(|line| line.parse().unwrap())
        .collect();
    assert_eq!(
        (lines.len(), lines),
        (1_502, api.all_rows(path, 1_000).await)
    );

    let odd = "point=%3DSUM(A1)&point=a,%22b&from=2026-10-27&to=2026-10-28&format=csv";
    assert_eq!(
        api.text(&format!("/v1/sites/HQ/readings?{odd}&order=asc"))
            .await,
        "point_id,ts,value,quality\n'=SUM(A1),2026-10-27T08:15:00.000Z,-1.5,\n\"a,\"\"b\",2026-10-27T08:15:00.000Z,,-3\n"
    );
    assert_eq!(
        api.text(&format!(
            "/v1/sites/HQ/aggregates?{odd}&step=1d&agg=count,min"
        ))
        .await,
        "name,ts,count,min,period,title,unit,min_unit\n'=SUM(A1),2026-10-27T00:00:00.000Z,1,-1.5,2026-10-27,,,\n\"a,\"\"b\",2026-10-27T00:00:00.000Z,0,,2026-10-27,,,\n"
    );
    let none = api.send("/v1/sites/HQ/readings?point=%22x%0D%0Ay&from=2026-10-27&to=2026-10-27T08:30&format=csv").await;
    assert_eq!(
        none.headers()["content-disposition"],
        "attachment; filename=\"HQ_x--y_readings_2026-10-27_2026-10-27T0830.csv\""
    );
    assert_eq!(none.text().await.unwrap(), "point_id,ts,value,quality\n");
}

on_both_stores!(files_hold_the_same_rows_as_json);
