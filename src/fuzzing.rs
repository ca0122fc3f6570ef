//! What the targets of `fuzz/` run. No input may cause a panic, or take much time or memory.

use std::io::Write;
use std::sync::{Arc, LazyLock};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use clap::Parser;

use crate::config::ConfigOptions;
use crate::import::catalog;
use crate::import::rows::options::LoadOptions;
use crate::import::rows::plan::Plan;
use crate::import::rows::reader::RowReader;
use crate::import::sheet::dates::{self, DateOrder};
use crate::meter::judge::judge;
use crate::meter::kind::{MeterKind, MeterRules};
use crate::meter::marks::of_hour;
use crate::promql::language::guard;
use crate::series::rows::cursor::is_cursor;
use crate::table::cell::CqlType;
use crate::table::set::TableSet;
use crate::tiers::pack::{pack, unpack};
use crate::tiers::seal::Seal;
use crate::time::grid::Grid;
use crate::time::period::Period;
use crate::time::schedule::{Pieces, Schedule, WeeklyTimes};
use crate::time::text::{parse_duration, parse_hold, parse_step, parse_time, parse_zone};
use crate::time::zone::Tz;
use crate::time::{ALL_TIME, DAY, TimeRange};

/// The day on which Europe's clocks go back.
const NOW: i64 = 1_792_886_400_000;
const ZONES: [&str; 4] = [
    "UTC",
    "Europe/Zurich",
    "Australia/Lord_Howe",
    "America/Sao_Paulo",
];

/// The first byte chooses a zone, and the rest is text.
fn zone_and_text(bytes: &[u8]) -> (Tz, String) {
    let (first, rest) = bytes.split_first().unwrap_or((&0, &[]));
    let zone = parse_zone(ZONES[usize::from(*first) % ZONES.len()]).unwrap();
    (zone, String::from_utf8_lossy(rest).into_owned())
}

pub fn times(bytes: &[u8]) {
    let (zone, text) = zone_and_text(bytes);
    if let Ok(time) = parse_time(&text, zone, NOW) {
        assert!((ALL_TIME.from..=ALL_TIME.to).contains(&time));
    }
    for order in DateOrder::BOTH {
        dates::parse(&text, order, zone).ok();
    }
    if let Some((format, text)) = text.split_once('\n') {
        dates::parse_as(text, format, zone).ok();
    }
}

pub fn periods(bytes: &[u8]) {
    let (zone, text) = zone_and_text(bytes);
    parse_duration(&text).ok();
    parse_hold(&text).ok();
    for period in [text.parse::<Period>().ok(), parse_step(&text).ok()]
        .into_iter()
        .flatten()
    {
        for time in [ALL_TIME.from, NOW, ALL_TIME.to - 1] {
            assert!(period.floor(time, zone) <= time && time < period.next(time, zone));
        }
    }
}

pub fn schedules(bytes: &[u8]) {
    let (tz, text) = zone_and_text(bytes);
    let times: Vec<WeeklyTimes> = text.lines().flat_map(str::parse).collect();
    let (during, except) = times.split_at(times.len().div_ceil(2));
    let range = TimeRange::new(NOW - DAY, NOW + DAY);
    let pieces = Pieces {
        grid: Grid {
            range,
            step: None,
            tz,
        },
        schedule: Schedule::new(during, except).map(Arc::new),
    };
    let mut time = range.from;
    while time < range.to {
        let end = pieces.end_of(time);
        assert!(end > time && pieces.counts(time) == pieces.counts(end - 1));
        time = end;
    }
}

#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    load: LoadOptions,
    #[command(flatten)]
    config: ConfigOptions,
}

static TABLES: LazyLock<TableSet> =
    LazyLock::new(|| Flags::parse_from([""]).config.load().unwrap().tables);

pub fn sheets(bytes: &[u8]) {
    let (zone, text) = zone_and_text(bytes);
    catalog::points::read("points", &text).ok();
    catalog::vehicles::read("vehicles", &text, &TABLES).ok();
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes.get(1..).unwrap_or_default()).unwrap();
    let mut options = Flags::parse_from(["", "--tz", zone.name()]).load;
    if bytes.first() > Some(&127) {
        options.renames.push(("2".to_owned(), "p".to_owned()));
    }
    let Ok(plan) = Plan::new(file.path(), None, &TABLES, &options, Some("site")) else {
        return;
    };
    plan.notes(true);
    let (mut reader, mut records) = (RowReader::new(&plan), plan.sheet.records().unwrap());
    while let Ok(Some((line, fields))) = records.next_good() {
        reader
            .read(line, &fields, |_, time, _| assert!(ALL_TIME.contains(time)))
            .ok();
    }
    reader.notes();
}

pub fn cursors(bytes: &[u8]) {
    is_cursor(&String::from_utf8_lossy(bytes));
    is_cursor(&URL_SAFE_NO_PAD.encode(bytes));
}

/// The bytes are a pack's hours. It is given a sound head, since no guess would find its checksum.
pub fn packs(bytes: &[u8]) {
    let day = TimeRange::new(NOW, NOW + DAY);
    unpack(NOW, bytes, day, true, &mut Vec::new());
    let body = [&NOW.to_le_bytes()[..], &[1], bytes].concat();
    let sound = [&[2][..], &crc32fast::hash(&body).to_le_bytes(), &body].concat();
    let mut hours = Vec::new();
    if unpack(NOW, &sound, day, true, &mut hours) {
        let mut marks = Vec::new();
        hours
            .iter()
            .filter(|hour| hour.summary.count > 0)
            .for_each(|hour| of_hour(hour, MeterKind::Cumulative, &mut marks));
        judge(&marks, MeterRules::default());
        assert!(pack(&hours).is_some_and(|again| unpack(NOW, &again, day, false, &mut Vec::new())));
    }
}

/// The bytes are a seal's columns, of which the first byte gives the length. It is given a sound head.
pub fn seals(bytes: &[u8]) {
    let (rows, parts) = bytes.split_first().unwrap_or((&0, &[]));
    let mut table = (**TABLES.events().unwrap()).clone();
    table.columns[3].kind = CqlType::Text;
    table.columns[5].kind = CqlType::Uuid;
    let head = [
        &NOW.to_le_bytes()[..],
        &(DAY as u32).to_le_bytes(),
        &[0; 20],
        &[*rows, 0, 0, 0],
        &[0; 4],
    ];
    let body = [&head.concat(), parts].concat();
    let sound = [&[1][..], &crc32fast::hash(&body).to_le_bytes(), &body].concat();
    Seal::from_bytes(bytes);
    let seal = Seal::from_bytes(&sound).unwrap();
    for column in 0..table.columns.len() {
        seal.only_value(column);
        if let Some(rows) = seal.rows(&table, &[column]) {
            (0..rows.len()).for_each(|row| _ = rows.cell(column, row));
        }
    }
}

pub fn promql(bytes: &[u8]) {
    guard::parse(&String::from_utf8_lossy(bytes)).ok();
}
