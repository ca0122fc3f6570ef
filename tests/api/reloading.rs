//! Keys that expire, and files that are read anew on SIGHUP.

use serde_json::json;

use crate::harness::*;
use crate::live::Events;

pub fn zone(name: &str) -> String {
    let geometry =
        json!({"type": "Polygon", "coordinates": [[[0, 0], [5, 0], [5, 5], [0, 5], [0, 0]]]});
    let feature = json!({"type": "Feature", "properties": {"name": name}, "geometry": geometry});
    json!({"type": "FeatureCollection", "features": [feature]}).to_string()
}

async fn keys_rules_and_zones_follow_their_files(store: Store) {
    let first = now() - HOUR;
    let events = format!(
        "device_id,ts,lat,lon,speed\nvan,{first},1,2,80\nvan,{},1.01,2,80\n",
        first + MINUTE
    );
    let fixture = Fixture::new(
        store,
        &[
            &events,
            &format!("site,point_id,ts,value\nHQ,p,{first},1\n"),
        ],
    )
    .await;
    let files = &fixture.files;
    let (old, old_entry) = new_key("").await;
    let (new, new_entry) = new_key("--expires now+1d").await;
    let (expired, expired_entry) = new_key("").await;
    let config = files.write("config.toml", "");
    let zones = files.write("zones.json", zone("yard"));
    let api = fixture
        .serve(&format!(
            "--config {config} --geofences {zones} --poll 100ms"
        ))
        .await;
    let status = async |key: &str| api.answer(&format!("/v1/sites?access_token={key}")).await.0;
    let reload_with = async |text: &str| {
        files.write("config.toml", text);
        api.reload().await;
    };

    reload_with("").await;
    assert_eq!(api.answer("/v1/sites").await.0, 200);
    reload_with(&old_entry).await;
    assert_eq!(
        [api.answer("/v1/sites").await.0, status(&old).await],
        [401, 200]
    );
    let mut stream = Events::open(
        &api,
        &format!("/v1/sites/HQ/latest/stream?access_token={old}"),
    )
    .await;
    assert_eq!(stream.next().await.unwrap().0, "snapshot");

    reload_with(&format!("{new_entry}\n[fleet\n")).await;
    assert_eq!([status(&old).await, status(&new).await], [200, 401]);

    files.write("zones.json", zone("depot"));
    let rule = "[[fleet.rules]]\nname = \"fast\"\nkind = \"speed\"\nlimit = 50\n";
    reload_with(&format!(
        "{rule}{new_entry}{expired_entry}expires = 2020-01-01\n"
    ))
    .await;
    assert_eq!(
        [
            status(&old).await,
            status(&new).await,
            status(&expired).await
        ],
        [401, 200, 401]
    );
    let visits = api
        .get(&format!("/v1/devices/van/visits?access_token={new}"))
        .await;
    assert_eq!(pluck(&visits["visits"], "zone"), json!(["depot"]));
    let anomalies = api
        .get(&format!("/v1/devices/van/anomalies?access_token={new}"))
        .await;
    assert_eq!(pluck(&anomalies["anomalies"], "rule"), json!(["fast"]));
    assert_eq!(stream.next().await, None, "a revoked key's stream goes on");

    reload_with("").await;
    assert_eq!(
        [api.answer("/v1/sites").await.0, status(&new).await],
        [401, 401]
    );
}
on_both_stores!(keys_rules_and_zones_follow_their_files);
