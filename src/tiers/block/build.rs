//! Rolled-up hours to the rows of a block.

use std::collections::BTreeMap;
use std::hash::Hasher;

use twox_hash::XxHash64;

use super::record::{Edge, write_extremes};
use super::{Head, Layer, Layout, Member, VERSION};
use crate::meter::digest::Digest;
use crate::meter::kind::MeterKind;
use crate::meter::log::MeterLog;
use crate::meter::step::Verdict;
use crate::readings::feed::Consumer;
use crate::readings::hour::Hour;
use crate::readings::rhythm::{Beats, Rhythm};
use crate::time::{ALL_TIME, HOUR, MINUTE, TimeRange};

/// A point with more oddities in a month than this is better read by itself.
const MOST_ODDITIES: usize = 200;
const MOST_GAPS: usize = 8;
/// Any longer pause counts as a gap, whatever the point's rhythm.
const LONGEST_PAUSE: i64 = HOUR + 10 * MINUTE;
/// Later readings no longer change a month.
const SETTLED_AFTER: i64 = 42 * crate::time::DAY;

/// One point's hours, for some months and enough on both sides to judge them by.
pub struct History<'a> {
    hours: &'a [Hour],
    filled: Vec<&'a Hour>,
    judged: Option<(Verdict, MeterLog)>,
    gaps: Vec<TimeRange>,
}

impl<'a> History<'a> {
    pub fn new(hours: &'a [Hour]) -> Self {
        let filled = Vec::from_iter(hours.iter().filter(|hour| hour.summary.count > 0));
        let falls = filled
            .windows(2)
            .filter(|pair| {
                pair[1].summary.extremes.last.value < pair[0].summary.extremes.last.value
            })
            .count();
        let is_like_a_meter =
            falls <= 2 + filled.len() / 8 && filled.iter().all(|hour| !hour.has_tied_start);
        let judged = is_like_a_meter.then(|| {
            let mut log = MeterLog::new(MeterKind::Cumulative);
            filled.iter().for_each(|hour| log.add_hour(hour));
            (log.verdict(), log)
        });
        Self {
            hours,
            gaps: gaps(&filled),
            filled,
            judged,
        }
    }
}

/// The pauses that a reading may not stand for.
fn gaps(filled: &[&Hour]) -> Vec<TimeRange> {
    let (mut gaps, mut beats, mut last, mut covered) =
        (Vec::new(), Beats::default(), ALL_TIME.from, 0);
    for hour in filled {
        let pause = TimeRange::new(last, hour.summary.extremes.first.time);
        // The rhythm takes time to find, and a pause like the one before needs no second look.
        let is_overdue = || {
            pause.len() != covered
                && matches!(beats.rhythm_until(last), Rhythm::Regular(interval) if pause.len() >= 2 * interval)
        };
        let is_a_gap = pause.len() > LONGEST_PAUSE || is_overdue();
        gaps.extend(is_a_gap.then_some(pause));
        covered = if is_a_gap || hour.summary.count > 1 || !beats.are_enough() {
            0
        } else {
            pause.len()
        };
        beats.add_hour(hour);
        beats.forget_the_oldest();
        last = hour.summary.extremes.last.time;
    }
    gaps.push(TimeRange::new(last, ALL_TIME.to));
    gaps
}

pub struct BlockBuilder {
    layout: Layout,
    head: Head,
    rows: BTreeMap<i64, Vec<u8>>,
}

impl BlockBuilder {
    /// The hours before `settled` have been rolled up.
    pub fn new(layout: Layout, blocks: usize, made_with: i64, settled: i64) -> Self {
        let until = settled.min(layout.month.to + SETTLED_AFTER);
        Self {
            layout,
            head: Head {
                version: VERSION,
                blocks,
                made_with,
                until,
                digest: 0,
                members: Vec::new(),
            },
            rows: BTreeMap::new(),
        }
    }

    pub fn month(&self) -> TimeRange {
        self.layout.month
    }

    /// The points come in the order of their names.
    pub fn add(&mut self, point: &str, history: &History<'_>) {
        let month = self.layout.month;
        let mut next = history
            .filled
            .partition_point(|hour| hour.start < month.from);
        let mut edge = Edge::default();
        for time in (month.from..=month.to.min(self.head.until)).step_by(HOUR as usize) {
            let coming = history.filled.get(next);
            edge.before = history.filled[..next]
                .last()
                .map(|hour| hour.summary.extremes.last);
            edge.after = coming.map(|hour| hour.summary.extremes.first);
            edge.write(time, self.record(Layer::Edges, time));
            let own = coming
                .filter(|hour| hour.start == time && time < month.to)
                .map(|hour| hour.summary);
            write_extremes(
                own.map(|own| (own.extremes.min.value, own.extremes.max.value)),
                self.record(Layer::Extremes, time),
            );
            if let Some(own) = own {
                edge.count = edge
                    .count
                    .saturating_add(own.count.try_into().unwrap_or(u32::MAX));
                edge.sum.add(own.sum);
                next += 1;
            }
        }

        let own = Vec::from_iter(
            history
                .hours
                .iter()
                .filter(|hour| month.contains(hour.start)),
        );
        let is_outdated = history.hours.iter().any(|hour| {
            hour.made_with
                .is_some_and(|other| other != self.head.made_with)
        });
        // An answer says when most readings are flagged, and a block has only the good ones.
        let is_much_flagged = own.iter().map(|hour| hour.row_count() as f64).sum::<f64>()
            > 1.1 * f64::from(edge.count);
        let mut gaps = Vec::from_iter(
            history
                .gaps
                .iter()
                .map(|gap| gap.intersect(month))
                .filter(|gap| !gap.is_empty()),
        );
        if gaps.len() > MOST_GAPS {
            gaps = vec![month];
        }
        self.head.members.push(Member {
            point: point.to_owned(),
            // With no record of the month, the point may have rows there that no rollup has seen.
            is_void: own.is_empty()
                || is_outdated
                || is_much_flagged
                || edge.count == u32::MAX
                || !edge.sum.is_finite(),
            meter: history
                .judged
                .as_ref()
                .map(|(verdict, log)| Digest::of(verdict, log, month))
                .filter(|digest| digest.len() <= MOST_ODDITIES),
            gaps,
        });
    }

    /// The bytes of the record of the point that is being added.
    fn record(&mut self, layer: Layer, time: i64) -> &mut [u8] {
        let ((row, start), width) = (self.layout.place(layer, time), layer.record_bytes());
        let row = self.rows.entry(row).or_default();
        row.resize(row.len().max(start + self.layout.members * width), 0);
        &mut row[start + self.head.members.len() * width..][..width]
    }

    /// The head, and the other rows by their times.
    pub fn finish(mut self) -> (Head, BTreeMap<i64, Vec<u8>>) {
        let mut hasher = XxHash64::with_seed(self.layout.members as u64);
        self.rows.values().for_each(|row| hasher.write(row));
        self.head.digest = hasher.finish();
        for row in self.rows.values_mut() {
            row.splice(..0, self.head.digest.to_le_bytes());
        }
        (self.head, self.rows)
    }
}
