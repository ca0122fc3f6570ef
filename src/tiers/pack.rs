//! A pack: the 24 rolled-up hours of a UTC day as one blob. `docs/internals/formats.md` has its layout.
//!
//! Cassandra's time goes by rows and cells, so this is read far sooner than the hours' own rows.

use std::sync::Arc;

use bytes::BufMut;

use crate::meter::add_steps;
use crate::readings::Reading;
use crate::readings::hour::{Hour, LeftOut};
use crate::readings::summary::{Extremes, Summary};
use crate::time::{DAY, HOUR, TimeRange};

/// The second version adds what was left out of some hours. A day without that has the first.
const VERSIONS: [u8; 2] = [1, 2];
const HOURS: usize = (DAY / HOUR) as usize;
/// A day with more traces than this, of hours that fall, keeps none. It is most likely of a gauge.
const MOST_TRACES: usize = 8;

// The bits of an hour's first byte, which say what follows.
const MADE_WITH: u8 = 1;
const READINGS: u8 = 1 << 1;
const INCREASE: u8 = 1 << 2;
const METER_ENDS: u8 = 1 << 3;
const DIRECTION: u8 = 1 << 4;
const DIRECTION_AREA: u8 = 1 << 5;
const TRACE: u8 = 1 << 6;
const TIED_START: u8 = 1 << 7;

/// Packs the hours of one day, as `hourly_rollups::read` gives them. `None` unless it has them all.
pub fn pack(hours: &[Hour]) -> Option<Vec<u8>> {
    let day = hours.first()?.start;
    let starts = hours.iter().map(|hour| hour.start);
    if day % DAY != 0 || !starts.eq((day..day + DAY).step_by(HOUR as usize)) {
        return None;
    }
    let falls = |hour: &&Hour| {
        hour.trace.is_some() && hour.summary.extremes.last.value < hour.summary.extremes.max.value
    };
    let keeps_traces = hours.iter().filter(falls).count() <= MOST_TRACES;
    let mut body = Vec::new();
    body.put_i64_le(day);
    body.put_u8(keeps_traces.into());
    for hour in hours {
        put_hour(&mut body, hour, keeps_traces)?;
    }
    let mut version = VERSIONS[0];
    for (index, hour) in (0..).zip(hours) {
        if let Some(left_out) = &hour.left_out {
            version = VERSIONS[1];
            body.put_u8(index);
            body.extend(pack_left_out(left_out)?);
        }
    }
    let checksum = crc32fast::hash(&body).to_le_bytes();
    Some([&[version][..], &checksum, &body].concat())
}

pub fn pack_left_out(left_out: &LeftOut) -> Option<Vec<u8>> {
    let mut out = Vec::new();
    out.put_u32_le(left_out.codes.len().try_into().ok()?);
    left_out.codes.iter().for_each(|&code| out.put_i64_le(code));
    put_hour(&mut out, &left_out.whole, true)?;
    Some(out)
}

pub fn unpack_left_out(hour_start: i64, bytes: &[u8]) -> Option<Box<LeftOut>> {
    Unread(bytes).left_out(hour_start)
}

/// Formats 1 and 2 counted an hour's `increase` from its first reading that is not zero, and
/// stored that reading if zeros came before it.
pub fn from_the_first_reading(increase: Option<f64>, after_zeros: Option<Reading>) -> Option<f64> {
    add_steps(increase, after_zeros.map(|reading| reading.value))
}

/// `None` if a number is too large for its place.
fn put_hour(out: &mut Vec<u8>, hour: &Hour, keeps_traces: bool) -> Option<()> {
    let summary = &hour.summary;
    let Extremes {
        first,
        last,
        min,
        max,
    } = summary.extremes;
    let increase = hour.increase;
    let trace = hour.trace.as_ref().filter(|_| keeps_traces);
    let parts = [
        (MADE_WITH, hour.made_with.is_some()),
        (READINGS, summary.count > 0),
        (INCREASE, increase.is_some()),
        (DIRECTION, summary.direction.is_some()),
        (DIRECTION_AREA, hour.direction_area.is_some()),
        (TRACE, trace.is_some()),
        (TIED_START, hour.has_tied_start),
    ];
    out.put_u8(
        parts
            .iter()
            .filter(|(_, has)| *has)
            .map(|(bit, _)| bit)
            .sum(),
    );
    if let Some(made_with) = hour.made_with {
        out.put_i32_le(made_with.try_into().ok()?);
    }
    if summary.count == 0 {
        return Some(());
    }
    out.put_u32_le(summary.count.try_into().ok()?);
    for reading in [first, last, min, max] {
        out.put_u32_le((reading.time - hour.start).try_into().ok()?);
        out.put_f64_le(reading.value);
    }
    let directions = [summary.direction, hour.direction_area]
        .into_iter()
        .flatten();
    let numbers = [summary.sum, summary.m2, hour.area]
        .into_iter()
        .chain(increase);
    for number in numbers.chain(directions.flat_map(<[f64; 2]>::from)) {
        out.put_f64_le(number);
    }
    if let Some(trace) = trace {
        out.put_u16_le(trace.len().try_into().ok()?);
        out.put_slice(trace.as_bytes());
    }
    Some(())
}

/// Appends those of a day's hours that start within `wanted`.
///
/// Returns false, and appends nothing, if the pack is damaged, is of another day or an unknown
/// version, or lacks traces that are needed.
pub fn unpack(
    day: i64,
    pack: &[u8],
    wanted: TimeRange,
    needs_traces: bool,
    hours: &mut Vec<Hour>,
) -> bool {
    let before = hours.len();
    let is_sound = Unread(pack).day(day, wanted, needs_traces, hours).is_some();
    if !is_sound {
        hours.truncate(before);
    }
    is_sound
}

/// The rest of a pack. Each method gives `None` if that is not what it expects.
struct Unread<'a>(&'a [u8]);

impl Unread<'_> {
    fn day(
        &mut self,
        day: i64,
        wanted: TimeRange,
        needs_traces: bool,
        hours: &mut Vec<Hour>,
    ) -> Option<()> {
        let [version] = self.bytes()?;
        if !VERSIONS.contains(&version)
            || u32::from_le_bytes(self.bytes()?) != crc32fast::hash(self.0)
        {
            return None;
        }
        let is_of_the_day = i64::from_le_bytes(self.bytes()?) == day;
        let has_traces = self.bytes()? == [1];
        if !is_of_the_day || (needs_traces && !has_traces) {
            return None;
        }
        let first = hours.len();
        for start in (day..).step_by(HOUR as usize).take(HOURS) {
            let hour = self.hour(start, needs_traces)?;
            if wanted.contains(start) {
                hours.push(hour);
            }
        }
        while version == VERSIONS[1]
            && let Some([index]) = self.bytes()
        {
            let start = day + i64::from(index) * HOUR;
            let left_out = self.left_out(start)?;
            if let Some(hour) = hours[first..].iter_mut().find(|hour| hour.start == start) {
                hour.left_out = Some(left_out);
            }
        }
        self.0.is_empty().then_some(())
    }

    fn left_out(&mut self, hour_start: i64) -> Option<Box<LeftOut>> {
        let count = u32::from_le_bytes(self.bytes()?);
        let codes = (0..count)
            .map(|_| self.bytes().map(i64::from_le_bytes))
            .collect::<Option<_>>()?;
        Some(Box::new(LeftOut {
            codes,
            whole: self.hour(hour_start, true)?,
        }))
    }

    #[inline(always)]
    fn hour(&mut self, start: i64, needs_traces: bool) -> Option<Hour> {
        let [bits] = self.bytes()?;
        let has = |bit: u8| bits & bit != 0;
        let made_with = self.optional(has(MADE_WITH), Self::bytes)?;
        let made_with = made_with.map(|bytes| i32::from_le_bytes(bytes).into());
        if !has(READINGS) {
            return Some(Hour {
                start,
                made_with,
                ..Hour::default()
            });
        }
        let count = u32::from_le_bytes(self.bytes()?).into();
        let extremes = Extremes {
            first: self.reading(start)?,
            last: self.reading(start)?,
            min: self.reading(start)?,
            max: self.reading(start)?,
        };
        if !extremes.are_in_order() {
            return None;
        }
        let meter_ends = self.optional(has(METER_ENDS), |unread| {
            Some([unread.reading(start)?, unread.reading(start)?])
        })?;
        let after_zeros = meter_ends
            .map(|[first, _]| first)
            .filter(|&first| first != extremes.first);
        let sum = self.number()?;
        let m2 = self.number()?;
        let area = self.number()?;
        let increase = self.optional(has(INCREASE), Self::number)?;
        let direction = self.optional(has(DIRECTION), Self::pair)?;
        let direction_area = self.optional(has(DIRECTION_AREA), Self::pair)?;
        let mut trace = None;
        if has(TRACE) {
            let length = u16::from_le_bytes(self.bytes()?);
            let text = self.0.split_off(..usize::from(length))?;
            if needs_traces {
                trace = Some(Arc::from(str::from_utf8(text).ok()?));
            }
        }
        Some(Hour {
            start,
            summary: Summary {
                count,
                extremes,
                sum,
                m2,
                direction,
            },
            area,
            direction_area,
            increase: from_the_first_reading(increase, after_zeros),
            left_out: None,
            trace,
            has_tied_start: has(TIED_START),
            made_with,
        })
    }

    #[inline(always)]
    fn optional<T>(
        &mut self,
        is_there: bool,
        read: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<Option<T>> {
        if is_there {
            read(self).map(Some)
        } else {
            Some(None)
        }
    }

    #[inline(always)]
    fn reading(&mut self, hour_start: i64) -> Option<Reading> {
        let offset = i64::from(u32::from_le_bytes(self.bytes()?));
        let value = self.number()?;
        (offset < HOUR).then_some(Reading {
            time: hour_start + offset,
            value,
        })
    }

    #[inline(always)]
    fn pair(&mut self) -> Option<(f64, f64)> {
        Some((self.number()?, self.number()?))
    }

    #[inline(always)]
    fn number(&mut self) -> Option<f64> {
        self.bytes()
            .map(f64::from_le_bytes)
            .filter(|number| number.is_finite())
    }

    #[inline(always)]
    fn bytes<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (bytes, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*bytes)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{OCTOBER, first_day, readings, seeded, small_values};
    use crate::time::ALL_TIME;

    fn unpacked(day: i64, pack: &[u8], needs_traces: bool) -> Option<Vec<Hour>> {
        let mut hours = Vec::new();
        let is_sound = unpack(day, pack, ALL_TIME, needs_traces, &mut hours);
        assert_eq!(is_sound, !hours.is_empty());
        is_sound.then_some(hours)
    }

    /// Stored packs have these bytes, so they must go on meaning this.
    #[test]
    fn version_1_is_as_documented() {
        let mut body = OCTOBER.to_le_bytes().to_vec();
        body.extend([1, 0b111, 9, 0, 0, 0, 2, 0, 0, 0]);
        for (offset, value) in [(5u32, 10f64), (7, 30.0), (5, 10.0), (7, 30.0)] {
            body.extend(offset.to_le_bytes());
            body.extend(value.to_le_bytes());
        }
        body.extend([40f64, 200.0, 20.0, 20.0].map(f64::to_le_bytes).concat());
        body.extend([0; 23]);
        let stored = [&[1][..], &crc32fast::hash(&body).to_le_bytes(), &body].concat();
        let readings = [(5, 10.0), (7, 30.0)].map(|(offset, value)| Reading {
            time: OCTOBER + offset,
            value,
        });
        let mut hours = first_day(&readings, false);
        hours[0].made_with = Some(9);
        assert_eq!(pack(&hours).unwrap(), stored);
        assert_eq!(unpacked(OCTOBER, &stored, true).unwrap(), hours);
        assert_eq!(pack(&hours[1..]), None);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_day_reads_back(readings in readings(small_values()), is_circular in any::<bool>()) {
            let mut hours = first_day(&readings, is_circular);
            hours[3].made_with = Some(-5);
            let packed = pack(&hours).unwrap();
            let has_few_traces = hours.iter().filter(|hour| hour.trace.is_some() && hour.summary.extremes.last.value < hour.summary.extremes.max.value).count() <= 8;
            prop_assert_eq!(unpacked(OCTOBER, &packed, true), has_few_traces.then(|| hours.clone()));
            hours.iter_mut().for_each(|hour| hour.trace = None);
            prop_assert_eq!(unpacked(OCTOBER, &packed, false), Some(hours));
        }

        #[test]
        fn any_damage_shows(
            readings in readings(small_values()),
            place in any::<prop::sample::Index>(),
            bits in 1..=255u8,
        ) {
            let packed = pack(&first_day(&readings, false)).unwrap();
            let place = place.index(packed.len());
            prop_assert_eq!(unpacked(OCTOBER + DAY, &packed, false), None);
            prop_assert_eq!(unpacked(OCTOBER, &packed[..place], false), None);
            let mut changed = packed.clone();
            changed[place] ^= bits;
            prop_assert_eq!(unpacked(OCTOBER, &changed, false), None);
            // With a checksum to match, it may be read as other hours, but must not panic.
            let checksum = crc32fast::hash(&changed[5..]);
            changed[1..5].copy_from_slice(&checksum.to_le_bytes());
            unpacked(OCTOBER, &changed, true);
        }
    }

    #[test]
    fn an_hour_that_no_readings_could_give_is_refused() {
        let readings = [(5, 10.0), (7, 30.0)].map(|(offset, value)| Reading {
            time: OCTOBER + offset,
            value,
        });
        let faults: [fn(&mut Extremes); 3] = [
            |ends| ends.last.value = f64::NAN,
            |ends| ends.first.time += 9,
            |ends| ends.min.time -= 1,
        ];
        for fault in faults {
            let mut hours = first_day(&readings, false);
            fault(&mut hours[0].summary.extremes);
            assert_eq!(unpacked(OCTOBER, &pack(&hours).unwrap(), false), None);
        }
    }
}
