//! A device's day as a row of `device_days`.

use std::sync::Arc;

use super::receipt::DayReceipt;
use super::totals::DayTotals;
use crate::table::Table;
use crate::table::batch::Batch;
use crate::table::cell::{Cell, CqlType, double_or_null};
use crate::table::derived::{Format, NamedCells, StoredColumn};
use crate::table::key::SeriesKey;
use crate::tiers::provenance;
use crate::tiers::roster::{DAY_IS_COMPLETE, DAYS_TABLE, DEVICE_COLUMN};
use crate::time::period::Period;
use crate::time::zone::Tz;

/// The version of the rules by which a row is computed. Rows of the first version lack the column.
/// The job redoes a row only if its fingerprint differs, so new rules must change `of_fleet` too.
pub const RULES_COLUMN: &str = "rules";
const CURRENT_RULES: i64 = 2;
const PARKED_LOSS: &str = "parked_fuel_loss_pct";
const RECEIPT: &str = "receipt";

pub const FORMAT: Format = Format {
    name: DAYS_TABLE,
    keys: &["source", "tz"],
    bucket: ("bucket", Period::DAY),
    time: "day_start",
    clustering: &[DEVICE_COLUMN],
    values: &[
        ("events", CqlType::Bigint),
        ("distance_m", CqlType::Double),
        ("moving_s", CqlType::Double),
        ("idle_s", CqlType::Double),
        ("trips", CqlType::Bigint),
        ("fuel_used_pct", CqlType::Double),
        ("refuels", CqlType::Bigint),
        ("refuelled_pct", CqlType::Double),
        ("max_speed", CqlType::Double),
        ("dwell_s", CqlType::Double),
        ("anomalies", CqlType::Bigint),
        (RULES_COLUMN, CqlType::Int),
        (provenance::COLUMN, CqlType::Int),
        (PARKED_LOSS, CqlType::Double),
        (RECEIPT, CqlType::Blob),
    ],
    most_page_rows: None,
};

pub fn days_key(events: &Table, tz: Tz) -> Arc<SeriesKey> {
    SeriesKey::of_texts([&events.source.to_string(), tz.name()])
}

pub struct DeviceDay<'a> {
    pub day_start: i64,
    pub device: &'a str,
    pub totals: DayTotals,
    pub follows_earlier_rules: bool,
    /// The fingerprint of the settings that made it, if that is known.
    pub made_with: Option<i64>,
    pub receipt: DayReceipt,
}

pub fn read<'a>(table: &Table, batch: &'a Batch) -> impl Iterator<Item = DeviceDay<'a>> + use<'a> {
    let column = |name: &str| StoredColumn::named(table, batch, name);
    let [device, events, trips, refuels, anomalies] =
        [DEVICE_COLUMN, "events", "trips", "refuels", "anomalies"].map(column);
    let [distance, moving, idle, dwell] =
        ["distance_m", "moving_s", "idle_s", "dwell_s"].map(column);
    let [fuel_used, refuelled, max_speed, parked_loss] =
        ["fuel_used_pct", "refuelled_pct", "max_speed", PARKED_LOSS].map(column);
    let [rules, made_with, receipt] = [RULES_COLUMN, provenance::COLUMN, RECEIPT].map(column);
    batch
        .times()
        .iter()
        .enumerate()
        .map(move |(row, &day_start)| {
            let totals = DayTotals {
                events: events.integer(row).unwrap_or(0),
                distance_m: distance.double(row).unwrap_or(0.0),
                moving_s: moving.double(row).unwrap_or(0.0),
                idle_s: idle.double(row),
                trips: trips.integer(row).unwrap_or(0),
                fuel_used_pct: fuel_used.double(row),
                parked_fuel_loss_pct: parked_loss.double(row),
                refuels: refuels.integer(row).unwrap_or(0),
                refuelled_pct: refuelled.double(row).unwrap_or(0.0),
                max_speed: max_speed.double(row),
                dwell_s: dwell.double(row).unwrap_or(0.0),
                anomalies: anomalies.integer(row).unwrap_or(0),
            };
            DeviceDay {
                day_start,
                device: device.text(row).unwrap_or(DAY_IS_COMPLETE),
                totals,
                follows_earlier_rules: rules.integer(row) < Some(CURRENT_RULES),
                made_with: made_with.integer(row),
                receipt: receipt
                    .blob(row)
                    .and_then(DayReceipt::from_bytes)
                    .unwrap_or(DayReceipt::NONE),
            }
        })
}

pub fn row<'a>(
    day_start: i64,
    device: &'a str,
    totals: &DayTotals,
    made_with: i64,
    receipt: &'a [u8],
) -> (i64, NamedCells<'a>) {
    let cells = vec![
        (DEVICE_COLUMN, Cell::Text(device)),
        ("events", Cell::Int(totals.events)),
        ("distance_m", Cell::Double(totals.distance_m)),
        ("moving_s", Cell::Double(totals.moving_s)),
        ("idle_s", double_or_null(totals.idle_s)),
        ("trips", Cell::Int(totals.trips)),
        ("fuel_used_pct", double_or_null(totals.fuel_used_pct)),
        (PARKED_LOSS, double_or_null(totals.parked_fuel_loss_pct)),
        ("refuels", Cell::Int(totals.refuels)),
        ("refuelled_pct", Cell::Double(totals.refuelled_pct)),
        ("max_speed", double_or_null(totals.max_speed)),
        ("dwell_s", Cell::Double(totals.dwell_s)),
        ("anomalies", Cell::Int(totals.anomalies)),
        (RECEIPT, Cell::Blob(receipt)),
        (RULES_COLUMN, Cell::Int(CURRENT_RULES)),
        (provenance::COLUMN, Cell::Int(made_with)),
    ];
    (day_start, cells)
}

/// Changes only the receipt of a row.
pub fn receipt_row<'a>(
    day_start: i64,
    device: &'a str,
    receipt: &'a [u8],
) -> (i64, NamedCells<'a>) {
    (
        day_start,
        vec![
            (DEVICE_COLUMN, Cell::Text(device)),
            (RECEIPT, Cell::Blob(receipt)),
        ],
    )
}

/// A row with no totals: an entry of the roster, or the mark of a complete day.
pub fn name_row(day_start: i64, device: &str, made_with: i64) -> (i64, NamedCells<'_>) {
    (
        day_start,
        vec![
            (DEVICE_COLUMN, Cell::Text(device)),
            (RULES_COLUMN, Cell::Int(CURRENT_RULES)),
            (provenance::COLUMN, Cell::Int(made_with)),
        ],
    )
}
