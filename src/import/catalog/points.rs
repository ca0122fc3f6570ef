//! `--points`: titles, units, kinds and labels of points.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use wildmatch::WildMatch;

use super::sheet::Sheet;
use crate::catalog::formula::{Formula, Reference};
use crate::catalog::units::{Scale, usual_spelling};
use crate::catalog::{Description, PointKind, PointRow, formula};
use crate::import::sheet::headings::{POINT_NAMES, SITE_NAMES};
use crate::import::sheet::numbers::Marks;
use crate::table::cell::CqlType;
use crate::time::text::parse_hold;

fn parse_kind(text: &str) -> Result<PointKind, String> {
    let found = PointKind::all().find(|kind| kind.name().eq_ignore_ascii_case(text));
    found.ok_or_else(|| {
        let names: Vec<&str> = PointKind::all().map(PointKind::name).collect();
        format!("use one of {}", names.join(", "))
    })
}

/// The column is a label too, which may have any text. So a cell that is no rate only gets a warning.
fn parse_rate(text: &str, marks: Marks, origin: &str) -> Option<f64> {
    let number = marks
        .parse(text, CqlType::Double)
        .ok()
        .and_then(|cell| cell.number());
    let rate = number.filter(|&rate| rate > 0.0);
    if rate.is_none() {
        tracing::warn!("{origin}: max_rate {text:?} is no number above zero, so it limits nothing");
    }
    rate
}

fn parse_multiplier(text: &str, marks: Marks) -> Result<Scale, String> {
    let factor = marks
        .parse(text, CqlType::Double)?
        .number()
        .filter(|&factor| factor > 0.0);
    factor
        .map(Scale::times)
        .ok_or_else(|| "use a number above zero; to turn a sign, make a computed point".to_owned())
}

/// Where commas are decimal marks, one between two digits may not be meant to part operands.
fn parse_formula(text: &str, marks: Marks) -> Result<Formula<Reference>, String> {
    let splits_digits =
        |three: &[u8]| three[0].is_ascii_digit() && three[1] == b',' && three[2].is_ascii_digit();
    let outside_names = text.split('{').filter_map(|part| part.rsplit('}').next());
    if (marks.has_decimal_comma() || text.contains(';'))
        && outside_names
            .flat_map(|part| part.as_bytes().windows(3))
            .any(splits_digits)
    {
        return Err("a comma between digits is ambiguous here; write 0.4 for a number, and put a space after a comma that parts operands".to_owned());
    }
    formula::parse(text)
}

/// The usual spelling of each unit that the file has in several letter cases, so that `label.unit=` and sums take them alike.
fn unit_spellings(written: impl Iterator<Item = String>) -> HashMap<String, Arc<str>> {
    let known =
        BTreeSet::from_iter(written.filter_map(|text| Some((usual_spelling(&text)?, text))));
    let is_mixed = |usual: &str| known.iter().filter(|(other, _)| *other == usual).count() > 1;
    known
        .iter()
        .filter(|(usual, _)| is_mixed(usual))
        .map(|(usual, text)| (text.clone(), Arc::from(*usual)))
        .collect()
}

pub fn read(name: &str, text: &str) -> Result<Vec<PointRow>> {
    let sheet = Sheet::read(name, text, &POINT_NAMES)?;
    let site = sheet.column(&SITE_NAMES);
    let point = sheet.column(&POINT_NAMES);
    let unit = sheet.column(&["unit", "units", "uom", "unitofmeasure"]);
    let [
        title,
        kind,
        hold,
        metric,
        max_rate,
        multiply_by,
        computed_as,
    ] = [
        "title",
        "kind",
        "hold",
        "metric",
        "maxrate",
        "multiplyby",
        "computedas",
    ]
    .map(|heading| sheet.column(&[heading]));
    let mut marks = Marks::default();
    for row in sheet.rows() {
        [max_rate, multiply_by]
            .into_iter()
            .filter_map(|column| row.value(column))
            .for_each(|text| _ = marks.observe(text));
    }
    let spellings = unit_spellings(
        sheet
            .rows()
            .filter_map(|row| row.value(unit).map(str::to_owned)),
    );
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
        let formula = row.parsed(computed_as, |text| parse_formula(text, marks))?;
        ensure!(
            formula.is_none() || !point_name.contains(['*', '?']),
            "{origin}: a computed point needs a plain name"
        );
        let scale = row.parsed(multiply_by, |text| parse_multiplier(text, marks))?;
        ensure!(
            formula.is_none() || scale.is_none(),
            "{origin}: put the multiplier of a computed point into its formula"
        );
        let description = Description {
            scale,
            is_computed: formula.is_some(),
            pricings: Default::default(),
            title: row.value(title).map(Arc::from),
            unit: row
                .value(unit)
                .map(|text| spellings.get(text).cloned().unwrap_or_else(|| text.into())),
            kind: row.parsed(kind, parse_kind)?,
            // A capital M would be months, which no reading holds for.
            hold: row.parsed(hold, |text| parse_hold(&text.to_lowercase()))?,
            max_rate: row
                .value(max_rate)
                .and_then(|text| parse_rate(text, marks, &origin)),
            metric: row.value(metric).map(Arc::from),
            labels: row.labels(&[site, point, title, unit, kind, hold, metric, computed_as]),
        };
        rows.push(PointRow {
            origin,
            formula,
            site: WildMatch::new(site_name),
            point: WildMatch::new(point_name),
            description: Arc::new(description),
        });
    }
    Ok(rows)
}
