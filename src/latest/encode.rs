//! Latest values as JSON, and as the records of a file.

use std::collections::BTreeSet;

use crate::answer::error::Result;
use crate::catalog::Description;
use crate::encode::answers::{write_staleness, write_text_member};
use crate::encode::json::{JsonArray, JsonObject, write_value};
use crate::encode::lists::{List, column};
use crate::engine::select::choice::LABEL_PREFIX;
use crate::engine::select::latest_value::LatestValue;
use crate::table::cell::CqlType::{self, Boolean, Double, Text, Timestamp};
use crate::table::cell::{Cell, double_or_null};
use crate::time::rfc3339::TimeWriter;

const USUAL_POINT_BYTES: usize = 96;

pub fn append_points(array: &mut JsonArray, points: &[LatestValue]) {
    array.reserve(points.len() * USUAL_POINT_BYTES);
    let mut times = TimeWriter::default();
    for LatestValue {
        site,
        latest,
        is_stale,
        fault,
        description,
    } in points
    {
        let out = array.next_item();
        out.extend_from_slice(b"{\"point_id\":");
        write_value(out, Cell::Text(&latest.point), CqlType::Text);
        if let Some(time) = latest.time {
            out.extend_from_slice(b",\"ts\":\"");
            times.append(out, time);
            out.extend_from_slice(b"\",\"value\":");
        } else {
            out.extend_from_slice(b",\"ts\":null,\"value\":");
        }
        write_value(out, latest.value, CqlType::Double);
        write_text_member(out, "site", site.as_deref());
        write_staleness(out, *is_stale);
        if let Some(fault) = fault {
            out.extend_from_slice(b",\"fault\":");
            serde_json::to_writer(&mut *out, fault).unwrap_or_default();
        }
        if let Some(description) = description {
            write_description(out, description);
        }
        out.push(b'}');
    }
}

fn write_description(out: &mut Vec<u8>, description: &Description) {
    write_text_member(out, "title", description.title.as_deref());
    write_text_member(out, "unit", description.unit.as_deref());
    if !description.labels.is_empty() {
        out.extend_from_slice(b",\"labels\":");
        // Writing strings into memory cannot fail.
        serde_json::to_writer(out, &description.labels).unwrap_or_default();
    }
}

/// It has a column for each label that one of the points has.
pub fn latest_values(
    items: Vec<LatestValue>,
    has_sites: bool,
    has_staleness: bool,
    has_faults: bool,
) -> List<LatestValue> {
    let mut columns = Vec::from_iter(has_sites.then(|| {
        column("site", Text, |value: &LatestValue| {
            Cell::text_or_null(value.site.as_deref())
        })
    }));
    columns.extend([
        column("point_id", Text, |value: &LatestValue| {
            Cell::Text(&value.latest.point)
        }),
        column("ts", Timestamp, |value: &LatestValue| {
            value.latest.time.map_or(Cell::Null, Cell::Int)
        }),
        column("value", Double, |value: &LatestValue| {
            double_or_null(value.latest.value.printed_number())
        }),
    ]);
    columns.extend(has_staleness.then(|| {
        column("stale", Boolean, |value: &LatestValue| {
            value.is_stale.map_or(Cell::Null, Cell::Bool)
        })
    }));
    if has_faults {
        columns.extend([
            column("fault", Text, |value: &LatestValue| {
                Cell::text_or_null(value.fault.as_ref().map(|fault| fault.kind.into()))
            }),
            column("fault_since", Timestamp, |value: &LatestValue| {
                value
                    .fault
                    .as_ref()
                    .map_or(Cell::Null, |fault| Cell::Int(fault.since.0))
            }),
            column("fault_detail", Text, |value: &LatestValue| {
                Cell::text_or_null(value.fault.as_ref().map(|fault| fault.detail.as_str()))
            }),
        ]);
    }
    let descriptions = || {
        items
            .iter()
            .filter_map(|value| value.description.as_deref())
    };
    if descriptions().next().is_some() {
        columns.push(column("title", Text, |value: &LatestValue| {
            Cell::text_or_null(
                value
                    .description
                    .as_ref()
                    .and_then(|known| known.title.as_deref()),
            )
        }));
        let labels: BTreeSet<&str> = descriptions()
            .flat_map(|known| known.labels.keys().map(|key| &**key))
            .collect();
        for key in ["unit"].into_iter().chain(labels) {
            let is_taken = columns.iter().any(|column| column.name == key);
            let name = if is_taken {
                format!("{LABEL_PREFIX}{key}")
            } else {
                key.to_owned()
            };
            let key = key.to_owned();
            columns.push(column(&name, Text, move |value: &LatestValue| {
                Cell::text_or_null(
                    value
                        .description
                        .as_ref()
                        .and_then(|known| known.label(&key)),
                )
            }));
        }
    }
    List { columns, items }
}

/// The start of a site's latest values, as the snapshot and the live stream both send them.
pub fn open_snapshot(site: &str) -> Result<JsonArray> {
    let opened = JsonObject::new().members(&serde_json::json!({"site": site}))?;
    Ok(opened.array("points"))
}
