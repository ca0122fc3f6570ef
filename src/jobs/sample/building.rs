//! An office that fills on weekday mornings, with a spike, an outage, a frozen sensor, and plant
//! that was left on for a night.

use std::f64::consts::TAU;
use std::sync::Arc;

use Quantity::{Co2, Energy, Humidity, Outdoors, Power, Pump, Room, SupplyAir};

use super::{Values, noise, rounded};
use crate::table::column::Role;
use crate::table::key::SeriesKey;
use crate::time::{DAY, HOUR, MINUTE, floor_to};

#[derive(Clone, Copy)]
enum Quantity {
    /// Parts per million above outdoor air in a full room.
    Co2(f64),
    Room,
    Humidity,
    Outdoors,
    SupplyAir,
    /// The mean load, in kilowatts.
    Power(f64),
    Energy(f64),
    /// 1 while it runs.
    Pump,
}

const POINTS: [(&str, &str, Quantity); 19] = [
    ("HQ", "L3-Z04.CO2", Co2(620.0)),
    ("HQ", "L3-Z04.TEMP", Room),
    ("HQ", "L3-Z04.RH", Humidity),
    ("HQ", "L2-Z01.CO2", Co2(410.0)),
    ("HQ", "L2-Z01.TEMP", Room),
    ("HQ", "L1-Z02.CO2", Co2(260.0)),
    ("HQ", "ROOF.TEMP", Outdoors),
    ("HQ", "AHU/1.SUPPLY-TEMP", SupplyAir),
    ("HQ", "MTR-MAIN.KW", Power(48.0)),
    ("HQ", "MTR-MAIN.KWH", Energy(48.0)),
    ("HQ", "MTR-HVAC.KWH", Energy(19.0)),
    ("Warehouse", "HALL.TEMP", Room),
    ("Warehouse", "MTR-MAIN.KWH", Energy(11.0)),
    ("Warehouse", "PUMP-1.RUN", Pump),
    ("Workshops", "MTR-MAIN.KWH", Energy(20.0)),
    ("Workshops", "MTR-UNIT-A.KWH", Energy(6.0)),
    ("Workshops", "MTR-UNIT-B.KWH", Energy(4.0)),
    ("Workshops", "HP.KWH", Energy(5.0)),
    ("Workshops", "HP.HEAT", Energy(17.0)),
];

/// 2026-01-01, when the meters read zero.
const METERS_FITTED: i64 = 1_767_225_600_000;
const TOWER: &str = "Tower";
const PLANT_KW: f64 = 14.0;
const SUSPECT: f64 = 1.0;

/// From 0 to 1.
fn occupancy(time: i64) -> f64 {
    let hour = time.rem_euclid(DAY) as f64 / HOUR as f64;
    let around = |peak: f64, spread: f64| (-((hour - peak) / spread).powi(2)).exp();
    let is_weekend = (time.div_euclid(DAY) + 3).rem_euclid(7) >= 5;
    (around(10.8, 2.0) + 0.9 * around(15.2, 2.1))
        * if is_weekend {
            0.15
        } else {
            0.85 + 0.15 * noise(0, time / DAY)
        }
}

/// The site and name of each point, and then of this many rooms of another site.
pub fn series(rooms: usize) -> impl Iterator<Item = Arc<SeriesKey>> {
    let rooms =
        (1..=rooms).map(|room| SeriesKey::of_texts([TOWER, &format!("ROOM-{room:03}.TEMP")]));
    POINTS
        .into_iter()
        .map(|(site, point, _)| SeriesKey::of_texts([site, point]))
        .chain(rooms)
}

/// `point` is a place among those of `series`.
pub fn reading(point: usize, time: i64, started: i64) -> Option<Values> {
    let (site, name, quantity) = POINTS.get(point).copied().unwrap_or((TOWER, "", Room));
    // The rooms have only a day's sparse history, so that the demo still starts at once.
    if site == TOWER && time <= started && (time < started - DAY || time % (10 * MINUTE) != 0) {
        return None;
    }
    let age = started - time;
    if name.starts_with("L3-Z04") && (52 * HOUR..56 * HOUR).contains(&age) {
        return None;
    }
    let is_frozen = name == "L2-Z01.TEMP" && (26 * HOUR..44 * HOUR).contains(&age);
    let time = if is_frozen { started - 44 * HOUR } else { time };
    // The plant runs from 20:00 to 06:00 on the night before last.
    let left_on = floor_to(started, DAY) - 28 * HOUR;
    let plant_kw = if site == "HQ" { PLANT_KW } else { 0.0 };
    let plant_hours = (time - left_on).clamp(0, 10 * HOUR) as f64 / HOUR as f64;
    let is_plant_on = (left_on..left_on + 10 * HOUR).contains(&time);
    let is_spike = point == 0 && age == 20 * HOUR + 7 * MINUTE;
    let is_flagged = point == 0 && age == 20 * HOUR + 37 * MINUTE;
    let people = occupancy(time);
    let jitter = noise(point, time);
    let hours = (time - METERS_FITTED) as f64 / HOUR as f64;
    // A daily wave that peaks at 13:00, and a weekly one.
    let daily = TAU * (hours - 7.0) / 24.0;
    let weekly = TAU * hours / 168.0;
    let value = match quantity {
        Co2(_) if is_spike || is_flagged => 2_350.0,
        Co2(full) => rounded(420.0 + full * people + 9.0 * jitter, 0),
        Room => rounded(
            20.2 + 2.3 * people
                + 0.5 * daily.sin()
                + 0.3 * (weekly + point as f64).sin()
                + 0.05 * jitter,
            2,
        ),
        Humidity => rounded(41.0 + 6.0 * people + 4.0 * weekly.cos() + 0.3 * jitter, 1),
        Outdoors => rounded(
            9.0 + 4.5 * daily.sin() + 3.0 * (0.7 * weekly).sin() + 0.1 * jitter,
            1,
        ),
        // It runs for up to 40 minutes of every third hour.
        Pump => f64::from(
            (time.rem_euclid(3 * HOUR) as f64)
                < (25.0 + 15.0 * noise(point, time / (3 * HOUR))) * MINUTE as f64,
        ),
        SupplyAir => rounded(19.0 - 3.0 * people + 0.2 * jitter, 1),
        Power(mean) => rounded(
            mean * (1.0 + 0.45 * daily.sin() + 0.2 * weekly.sin() + 0.03 * jitter)
                + if is_plant_on { plant_kw } else { 0.0 },
            1,
        ),
        Energy(mean) => rounded(
            mean * (hours.abs() + 100.0
                - (0.45 * 24.0 * daily.cos() + 0.2 * 168.0 * weekly.cos()) / TAU)
                + plant_kw * plant_hours,
            2,
        ),
    };
    Some(vec![
        (Some(Role::Value), value),
        (Some(Role::Quality), if is_flagged { SUSPECT } else { 0.0 }),
    ])
}
