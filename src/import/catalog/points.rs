//! `--points`: titles, units, kinds and labels of points.

use std::sync::Arc;

use anyhow::{Context, Result};
use wildmatch::WildMatch;

use super::sheet::Sheet;
use crate::catalog::{Description, PointKind, PointRow};
use crate::import::sheet::headings::{POINT_NAMES, SITE_NAMES};
use crate::time::text::parse_hold;

fn parse_kind(text: &str) -> Result<PointKind, String> {
    let found = PointKind::all().find(|kind| kind.name().eq_ignore_ascii_case(text));
    found.ok_or_else(|| {
        let names: Vec<&str> = PointKind::all().map(PointKind::name).collect();
        format!("use one of {}", names.join(", "))
    })
}

pub fn read(name: &str, text: &str) -> Result<Vec<PointRow>> {
    let sheet = Sheet::read(name, text, &POINT_NAMES)?;
    let site = sheet.column(&SITE_NAMES);
    let point = sheet.column(&POINT_NAMES);
    let unit = sheet.column(&["unit", "units", "uom", "unitofmeasure"]);
    let [title, kind, hold, metric] =
        ["title", "kind", "hold", "metric"].map(|heading| sheet.column(&[heading]));
    let mut rows = Vec::new();
    for row in sheet.rows() {
        let origin = row.origin();
        let site_name = if site.is_some() {
            row.text(site)
        } else {
            Some("*")
        };
        let site_name = site_name
            .with_context(|| format!("{origin}: its site is empty; write * for every site"))?;
        let point_name = row
            .text(point)
            .with_context(|| format!("{origin}: its point is empty; write * for every point"))?;
        let description = Description {
            title: row.value(title).map(Arc::from),
            unit: row.value(unit).map(Arc::from),
            kind: row.parsed(kind, parse_kind)?,
            // A capital M would be months, which no reading holds for.
            hold: row.parsed(hold, |text| parse_hold(&text.to_lowercase()))?,
            metric: row.value(metric).map(Arc::from),
            labels: row.labels(&[site, point, title, unit, kind, hold, metric]),
        };
        rows.push(PointRow {
            origin,
            site: WildMatch::new(site_name),
            point: WildMatch::new(point_name),
            description: Arc::new(description),
        });
    }
    Ok(rows)
}
