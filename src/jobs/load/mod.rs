//! Backfills readings or events from CSV. A `Plan` settles how the file is read, and then its rows
//! go to a `Writer`.

pub mod writer;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use self::writer::{Writer, Written};
use super::{Progress, Target};
use crate::answer::error::quote;
use crate::import::rows::options::{Kind, LoadOptions};
use crate::import::rows::plan::Plan;
use crate::import::rows::reader::{DeviceNames, RowReader};
use crate::import::words::counted;
use crate::table::key::SeriesKey;
use crate::table::set::TableSet;
use crate::time::TimeRange;
use crate::time::rfc3339::Time;

const MOST_LISTED_SERIES: usize = 100;
const NOTHING_LOADED: &str = "nothing was loaded";
const MOST_REPORTED_ROWS: usize = 1_000;
const CUT_SHORT: &str = "the load was cut short, so the latest table and rollups may lag behind \
                         it; run it again, which is safe";

pub struct Loaded {
    pub kind: Kind,
    pub bad_rows: usize,
    pub device_names: DeviceNames,
    /// The first series, and the time that all of them cover. `None` if no row was good.
    pub contents: Option<(Arc<SeriesKey>, TimeRange)>,
}

/// Passes every good row to the writer, and says what it found. It gives the number of bad rows,
/// and the names of the vehicles.
async fn read_rows(
    plan: &Plan,
    mut writer: Writer<'_>,
    progress: &Progress,
    say: &impl Fn(String),
) -> Result<(Written, usize, DeviceNames)> {
    let mut reader = RowReader::new(plan);
    let mut records = plan.sheet.records()?;
    let mut bad_rows = 0;
    while let Some(record) = records.next()? {
        let read = record.fields.and_then(|fields| {
            reader.read(record.line, &fields, |series, time, cells| {
                writer.push(series, time, cells)
            })
        });
        if let Err(cause) = read {
            bad_rows += 1;
            if bad_rows <= MOST_REPORTED_ROWS {
                say(format!("line {}: {cause}", record.line));
            }
        }
        if writer.is_full() {
            writer.flush().await.context(CUT_SHORT)?;
            progress.reach(records.bytes_read());
        }
    }
    let written = writer.finish().await.context(CUT_SHORT)?;
    reader
        .notes()
        .into_iter()
        .chain(written.notes())
        .for_each(say);
    if written.series.is_empty() && bad_rows == 0 {
        bail!("it has no row with a value under its header");
    }
    Ok((written, bad_rows, reader.device_names()))
}

fn rows_between(rows: usize, of: &str, range: TimeRange) -> String {
    format!(
        "{} of {of}, {} to {}",
        counted(rows, "row"),
        Time(range.from),
        Time(range.to - 1)
    )
}

/// The closing lines of a report. The verbs say whether it has happened.
fn totals(written: &Written, bad_rows: usize, [loaded, left_out]: [&str; 2]) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(range) = written.range() {
        let rows = written.rows();
        lines.push(format!(
            "{loaded} {}",
            rows_between(rows, &format!("{} series", written.series.len()), range)
        ));
    }
    if bad_rows > 0 {
        let listed = if bad_rows > MOST_REPORTED_ROWS {
            "; the first 1000 are listed"
        } else {
            ""
        };
        lines.push(format!(
            "{left_out} {}{listed}",
            counted(bad_rows, "bad row")
        ));
    }
    lines
}

/// Loads every good row, and reports the rest on standard error. Without a `kind`, the header
/// decides, and `default_site` serves a file that names none.
pub async fn load(
    target: &Target,
    path: &Path,
    kind: Option<Kind>,
    options: &LoadOptions,
    default_site: Option<&str>,
) -> Result<Loaded> {
    let file = path.display().to_string();
    let plan = Plan::new(path, kind, &target.backend.tables, options, default_site)
        .with_context(|| format!("{file}: {NOTHING_LOADED}"))?;
    let progress = Progress::new(format!("loading {file}"), plan.sheet.bytes);
    let say = |what: String| progress.bar.suspend(|| eprintln!("{file}: {what}"));
    plan.notes(false).into_iter().for_each(say);
    let writer = Writer::new(target, plan.columns.table.clone());
    let (written, bad_rows, device_names) = read_rows(&plan, writer, &progress, &say)
        .await
        .context(file.clone())?;
    totals(&written, bad_rows, ["loaded", "left out"])
        .into_iter()
        .for_each(say);
    let first = written.series.first().map(|series| series.key.clone());
    Ok(Loaded {
        kind: plan.columns.kind,
        device_names,
        bad_rows,
        contents: first.zip(written.range()),
    })
}

/// Reads a file as `load` would and writes nothing. It gives the report, and the number of bad
/// rows.
pub async fn dry_run(
    tables: &TableSet,
    path: &Path,
    kind: Kind,
    options: &LoadOptions,
) -> Result<(String, usize)> {
    let file = path.display().to_string();
    let plan = Plan::new(path, Some(kind), tables, options, None)
        .with_context(|| format!("{file}: {NOTHING_LOADED}"))?;
    let progress = Progress::new(format!("reading {file}"), plan.sheet.bytes);
    let lines = std::cell::RefCell::new(plan.notes(true));
    let say = |what: String| lines.borrow_mut().push(what);
    let writer = Writer::dry(plan.columns.table.clone());
    let (written, bad_rows, _) = read_rows(&plan, writer, &progress, &say)
        .await
        .context(file.clone())?;
    for series in written.series.iter().take(MOST_LISTED_SERIES) {
        let name = series.key.texts.last().map_or("", String::as_str);
        say(rows_between(series.rows, &quote(name), series.range));
    }
    if written.series.len() > MOST_LISTED_SERIES {
        say(format!(
            "and {} more series",
            written.series.len() - MOST_LISTED_SERIES
        ));
    }
    totals(&written, bad_rows, ["would load", "would leave out"])
        .into_iter()
        .for_each(say);
    let report = lines
        .take()
        .into_iter()
        .map(|line| format!("{file}: {line}\n"))
        .collect();
    Ok((report, bad_rows))
}
