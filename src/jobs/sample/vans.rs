//! Vans that shuttle between a depot and a customer each, round the clock. They refuel daily, and
//! sometimes hurry. One has grown thirsty, and one has had its tank tapped.

use std::f64::consts::{PI, TAU};

use geo::{Bearing, Distance, Haversine, Point};

use super::{Values, noise, rounded, van_name};
use crate::table::column::Role;
use crate::time::{self, DAY, HOUR, MINUTE, SECOND, civil};

pub const COUNT: usize = 5;
const DEPOT: [f64; 2] = [-1.90, 52.48];
const CUSTOMERS: [[f64; 2]; COUNT] = [
    [-1.68, 52.55],
    [-2.11, 52.57],
    [-1.72, 52.39],
    [-2.07, 52.40],
    [-1.89, 52.63],
];
const ROUND: i64 = 3 * HOUR;
const ROUNDS_PER_TANK: i64 = 8;
/// In minutes of a round: when the van sets off home, and when it refuels.
const RETURN_AT: f64 = 70.0;
const REFUEL_AT: f64 = 150.0;
const THIRSTY_VAN: usize = 1;
const THIRST: f64 = 1.22;
const TAPPED_VAN: usize = 3;
const TAPPED_PCT: f64 = 12.0;

/// The file of `--vehicles`, with later rows that date each van's service. The third's will soon be
/// due.
pub fn catalog() -> String {
    let mut text = include_str!("vehicles.csv").to_owned();
    for (van, days_ago) in [12, 20, 40, 5, 22].into_iter().enumerate() {
        let serviced_on = civil(time::now() - days_ago * DAY).date();
        text += &format!("{},,,,{serviced_on}\n", van_name(van));
    }
    text
}

struct State {
    position: Point,
    /// Journeys made since the tank was filled, with a fraction for the one under way.
    journeys: f64,
    is_running: bool,
    /// Numbers the fills of its tank.
    tank: i64,
}

fn state(van: usize, time: i64) -> State {
    let shifted = time + van as i64 * 37 * MINUTE;
    let round = shifted.div_euclid(ROUND);
    let minute = shifted.rem_euclid(ROUND) as f64 / MINUTE as f64;
    let drive = if (round + van as i64) % 5 == 0 {
        21.0
    } else {
        35.0
    };
    let is_homeward = minute >= RETURN_AT;
    let since_start = if is_homeward {
        minute - RETURN_AT
    } else {
        minute
    };
    let elapsed = (since_start / drive).min(1.0);
    // Traffic slows the van three times on the way.
    let done = elapsed - 0.022 * (3.0 * TAU * elapsed).sin();
    let (along, side) = if is_homeward {
        (1.0 - done, -1.0)
    } else {
        (done, 1.0)
    };
    let bend = side * (0.14 * (PI * along).sin() + 0.025 * (5.0 * PI * along).sin());
    let east = CUSTOMERS[van][0] - DEPOT[0];
    let north = CUSTOMERS[van][1] - DEPOT[1];
    let position = Point::new(
        DEPOT[0] + east * along - 1.6 * north * bend,
        DEPOT[1] + north * along + 0.6 * east * bend,
    );
    let of_tank = round.rem_euclid(ROUNDS_PER_TANK);
    let is_refuelled = of_tank == ROUNDS_PER_TANK - 1 && minute >= REFUEL_AT;
    let journeys = if is_refuelled {
        0.0
    } else {
        (2 * of_tank + i64::from(is_homeward)) as f64 + done
    };
    State {
        position,
        journeys,
        is_running: since_start < drive + 3.0 + 2.0 * van as f64,
        tank: round.div_euclid(ROUNDS_PER_TANK) + i64::from(is_refuelled),
    }
}

fn fuel_pct(van: usize, time: i64, started: i64) -> f64 {
    let now = state(van, time);
    let tanks_ago = state(van, started).tank - now.tank;
    let thirst = if van == THIRSTY_VAN && tanks_ago <= 15 {
        THIRST
    } else {
        1.0
    };
    // It is tapped in the depot, a little before its second round, on two of the last days.
    let later = state(van, time + 40 * MINUTE);
    let is_tapped = van == TAPPED_VAN
        && [2, 5].contains(&tanks_ago)
        && (later.journeys > 2.0 || now.journeys > 2.0);
    let tapped = if is_tapped { TAPPED_PCT } else { 0.0 };
    96.0 - (3.6 + 0.25 * van as f64) * thirst * now.journeys - tapped
}

pub fn event(van: usize, time: i64, started: i64) -> Values {
    let now = state(van, time);
    let soon = state(van, time + SECOND);
    let speed = Haversine.distance(now.position, soon.position) * 3.6;
    let rpm = if now.is_running {
        780.0 + 26.0 * speed + 40.0 * noise(van, time)
    } else {
        0.0
    };
    vec![
        (Some(Role::Longitude), rounded(now.position.x(), 6)),
        (Some(Role::Latitude), rounded(now.position.y(), 6)),
        (Some(Role::Speed), rounded(speed, 1)),
        (
            Some(Role::Heading),
            Haversine.bearing(now.position, soon.position).floor(),
        ),
        (Some(Role::Fuel), rounded(fuel_pct(van, time, started), 1)),
        (Some(Role::Rpm), rpm),
        // Bit 0 is the ignition, and bit 3 the cargo door.
        (
            None,
            if now.is_running { 1.0 } else { 0.0 }
                + if now.is_running && speed == 0.0 {
                    8.0
                } else {
                    0.0
                },
        ),
    ]
}
