//! The habits of a site's points, as bytes. `docs/internals/formats.md` has the layout.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::{Buf, BufMut, TryGetError};

use super::site_rows;
use crate::fault::habit::{Habit, Values};
use crate::readings::Reading;
use crate::table::Table;
use crate::table::batch::Batch;
use crate::table::key::SeriesKey;
use crate::time::{ALL_TIME, DAY, TimeRange};

const VERSION: u8 = 1;
const POINTS_OF_A_PART: usize = 2_000;
/// Every part is stored on the first day of 1970.
pub const TIME: TimeRange = TimeRange::new(0, DAY);
const NONE: i64 = ALL_TIME.from;

/// By each point's name.
pub type Habits = HashMap<Arc<str>, Habit>;

pub fn key(raw: &Table, site: &str) -> Arc<SeriesKey> {
    site_rows::key(raw, site, "habits")
}

pub fn rows(table: &Table, habits: &[(Arc<str>, Habit)]) -> Batch {
    let part = |habits: &[(Arc<str>, Habit)]| {
        let mut bytes = vec![VERSION];
        habits
            .iter()
            .for_each(|(point, habit)| write(&mut bytes, point, habit));
        bytes
    };
    site_rows::rows(
        table,
        (TIME.from..).zip(habits.chunks(POINTS_OF_A_PART).map(part)),
    )
}

/// The points of a damaged part have no habit, until the job has learned theirs again.
pub fn read(table: &Table, batch: &Batch, habits: &mut Habits) {
    for (_, part) in site_rows::parts(table, batch) {
        let mut bytes = part
            .and_then(|part| part.strip_prefix(&[VERSION]))
            .unwrap_or_default();
        habits.reserve(bytes.len() / 128);
        while let Ok((point, habit)) = read_one(&mut bytes) {
            habits.insert(point, habit);
        }
    }
}

fn write(out: &mut Vec<u8>, point: &str, habit: &Habit) {
    let (form, time, numbers) = match habit.values {
        Values::Unknown => (0, 0, [0.0; 2]),
        Values::Between(low, high) => (1, 0, [low, high]),
        Values::Register {
            believed,
            brisk_hour,
        } => (2, believed.time, [believed.value, brisk_hour]),
    };
    out.put_u32_le(point.len() as u32);
    out.put_slice(point.as_bytes());
    let optional = [
        habit.flagged_since,
        habit.longest_silence,
        habit.longest_still,
    ]
    .map(|millis| millis.unwrap_or(NONE));
    [habit.until, habit.last.time, habit.still_since, time]
        .into_iter()
        .chain(optional)
        .for_each(|millis| out.put_i64_le(millis));
    [habit.last.value]
        .into_iter()
        .chain(numbers)
        .for_each(|number| out.put_f64_le(number));
    out.put_slice(&habit.quiet_hours);
    out.put_slice(&[form, habit.rests_at_zero.into()]);
}

fn read_one(bytes: &mut &[u8]) -> Result<(Arc<str>, Habit), TryGetError> {
    let requested = bytes.try_get_u32_le()? as usize;
    let available = bytes.len();
    let point = String::from_utf8_lossy(bytes.split_off(..requested).ok_or(TryGetError {
        requested,
        available,
    })?)
    .into();
    let mut millis = || {
        bytes
            .try_get_i64_le()
            .map(|millis| millis.clamp(ALL_TIME.from, ALL_TIME.to))
    };
    let [until, time, still_since, believed_at] = [millis()?, millis()?, millis()?, millis()?];
    let [flagged_since, longest_silence, longest_still] =
        [millis()?, millis()?, millis()?].map(|millis| (millis != NONE).then_some(millis));
    let [value, one, other] = [
        bytes.try_get_f64_le()?,
        bytes.try_get_f64_le()?,
        bytes.try_get_f64_le()?,
    ];
    let mut quiet_hours = [0; _];
    bytes.try_copy_to_slice(&mut quiet_hours)?;
    let values = match bytes.try_get_u8()? {
        1 => Values::Between(one, other),
        2 => Values::Register {
            believed: Reading {
                time: believed_at,
                value: one,
            },
            brisk_hour: other,
        },
        _ => Values::Unknown,
    };
    let rests_at_zero = bytes.try_get_u8()? == 1;
    Ok((
        point,
        Habit {
            until,
            last: Reading { time, value },
            still_since,
            flagged_since,
            longest_silence,
            quiet_hours,
            longest_still,
            rests_at_zero,
            values,
        },
    ))
}
