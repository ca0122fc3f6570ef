//! Faults that are planted in real series, and false alarms in the untouched ones.

use super::habit::Habit;
use super::judge::Kind;
use super::learn::MEMORY;
use crate::readings::Reading;
use crate::readings::hour::Hour;
use crate::testing::roll_up;
use crate::time::{DAY, HOUR, MINUTE, floor_to};

/// Each file's name and separator, and the columns of its times and of its series. A water meter's name is in its first.
const FILES: [(&str, char, usize, &[usize]); 9] = [
    ("baselines/school_elec.csv", ',', 0, &[1, 2]),
    ("baselines/flat_a_elec.csv", ',', 0, &[1, 2]),
    ("baselines/flat_a_roomtemp.csv", ',', 0, &[1]),
    ("baselines/heating_supply_temp.csv", ',', 0, &[1]),
    ("baselines/uk0_gas.csv", ',', 0, &[1, 2]),
    ("nab/ambient_temperature_system_failure.csv", ',', 0, &[1]),
    ("occupancy/datatraining.txt", ',', 1, &[2, 3, 4, 5, 6, 7]),
    ("hslu-meters/eboBookEleMeter.csv", ';', 0, &[1]),
    ("water/meters.csv", ';', 1, &[2]),
];

fn series() -> std::collections::BTreeMap<String, Vec<Reading>> {
    let folder = std::env::var("REAL_DATA").expect("REAL_DATA names the folder");
    let mut all = std::collections::BTreeMap::<String, Vec<Reading>>::new();
    for (file, separator, time, columns) in FILES {
        for line in std::fs::read_to_string(format!("{folder}/{file}"))
            .unwrap()
            .lines()
            .skip(1)
        {
            let cells = Vec::from_iter(line.split(separator).map(|cell| cell.trim_matches('"')));
            let parse =
                |format: &&str| chrono::NaiveDateTime::parse_from_str(cells[time], format).ok();
            let time = ["%FT%T", "%F %T", "%d/%m/%Y %T"]
                .iter()
                .find_map(parse)
                .unwrap()
                .and_utc()
                .timestamp_millis();
            for &column in columns {
                let name = format!(
                    "{file} {column} {:.4}",
                    if file.starts_with("water") {
                        cells[0]
                    } else {
                        ""
                    }
                );
                all.entry(name).or_default().extend(
                    cells[column]
                        .parse()
                        .ok()
                        .map(|value| Reading { time, value }),
                );
            }
        }
    }
    for readings in all.values_mut() {
        readings.sort_by_key(|reading| reading.time);
        readings.dedup_by_key(|reading| reading.time);
    }
    all
}

fn hours_within(hours: &[Hour], from: i64, to: i64) -> &[Hour] {
    &hours[hours.partition_point(|hour| hour.start < from)
        ..hours.partition_point(|hour| hour.start < to)]
}

/// As the job has it at the start of an hour: learned at midnight, and followed since.
fn habit_at(hours: &[Hour], until: i64) -> Option<Habit> {
    let midnight = floor_to(until, DAY);
    let mut habit = Habit::learn(hours_within(hours, midnight - MEMORY, midnight), midnight)?;
    habit.follow(hours_within(hours, midnight, until), until);
    Some(habit)
}

#[test]
#[ignore = "needs REAL_DATA"]
fn untouched_series_are_seldom_flagged() {
    let (mut flagged, mut reported) = (0, 0);
    for (name, readings) in series() {
        let hours = roll_up(&readings, false);
        let (mut own, mut count, mut habit) = (0, 0, None);
        for (index, hour) in hours
            .iter()
            .enumerate()
            .filter(|(_, hour)| hour.summary.count > 0)
        {
            if habit
                .as_ref()
                .is_none_or(|habit: &Habit| floor_to(habit.until, DAY) != floor_to(hour.start, DAY))
            {
                habit = habit_at(&hours[..index], hour.start);
            }
            let (Some(habit), last) = (&mut habit, hour.summary.extremes.last) else {
                continue;
            };
            own += usize::from(habit.fault(last, last.time + MINUTE, None).is_some());
            count += 1;
            habit.follow(std::slice::from_ref(hour), hour.start + HOUR - 1);
        }
        println!("{name}: {own} of {count} hours");
        (flagged, reported) = (flagged + own, reported + count);
    }
    println!("in all: {flagged} of {reported} hours");
    assert!(reported > 100_000 && 100 * flagged < reported);
}

/// Each is planted at 20 times of each series, and looked for some hours later.
#[test]
#[ignore = "needs REAL_DATA"]
fn planted_faults_are_found() {
    let (all, mut totals) = (series(), (0, 0));
    for (kind, length, sentinel) in [
        (Kind::Silent, 12 * HOUR, 0.0),
        (Kind::Stuck, 48 * HOUR, 0.0),
        (Kind::Implausible, HOUR, -999.0),
        (Kind::Implausible, 30 * HOUR, -999.0),
        (Kind::Implausible, HOUR, 9_999.0),
    ] {
        let (mut found, mut planted) = (0, 0);
        for (name, readings) in &all {
            let (hours, before) = (roll_up(readings, false), (found, planted));
            for start in (0..20).map(|place| readings[readings.len() * (20 + place) / 40]) {
                // A point at rest is healthy.
                if kind == Kind::Stuck && (start.value == 0.0 || name.contains(".txt 7")) {
                    continue;
                }
                let (now, value) = (
                    start.time + length,
                    if kind == Kind::Stuck {
                        start.value
                    } else {
                        sentinel
                    },
                );
                let mut recent = Vec::from_iter(readings.iter().copied().filter(|reading| {
                    (floor_to(start.time, HOUR)..=start.time).contains(&reading.time)
                }));
                recent.extend(
                    (1..=length / HOUR)
                        .filter(|_| kind != Kind::Silent)
                        .map(|hour| Reading {
                            time: start.time + hour * HOUR,
                            value,
                        }),
                );
                let mut history =
                    hours_within(&hours, start.time - MEMORY, floor_to(start.time, HOUR)).to_vec();
                history.extend(roll_up(&recent, false).into_iter().filter(|hour| {
                    hour.start >= floor_to(start.time, HOUR) && hour.summary.count > 0
                }));
                let fault = habit_at(&history, floor_to(now, HOUR))
                    .and_then(|habit| habit.fault(*recent.last()?, now, None));
                found += usize::from(fault.is_some_and(|fault| fault.kind == kind));
                planted += 1;
            }
            if found - before.0 < planted - before.1 {
                println!("  {name}: {} of {}", found - before.0, planted - before.1);
            }
        }
        println!(
            "{kind:?} {sentinel} for {} h: {found} of {planted}",
            length / HOUR
        );
        // Two of the water meters often rest for longer than the planted freeze.
        assert!(100 * found >= planted * if kind == Kind::Stuck { 90 } else { 95 });
        totals = (totals.0 + found, totals.1 + planted);
    }
    assert!(100 * totals.0 >= 95 * totals.1);
}
