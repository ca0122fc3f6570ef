//! Which hours come from rollups, and which from raw rows.

use std::fmt::Debug;
use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;

use crate::readings::basis::{Basis, Threshold};
use crate::readings::hour::Hour;
use crate::table::Table;
use crate::table::column::Field;
use crate::time::grid::Grid;
use crate::time::schedule::{Pieces, Schedule};
use crate::time::{ALL_TIME, HOUR, TimeRange};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WhyRaw {
    NoRollupTable,
    NotRolledUp,
    Asked,
    QualityFilter,
    SingleBit,
    Text,
    FineStep,
    BriefHold,
    EveryReading,
    NotCovered,
}

impl WhyRaw {
    /// Whether it also keeps rollups from giving the readings next to the range.
    fn holds_beside_the_range(self) -> bool {
        match self {
            Self::NoRollupTable
            | Self::NotRolledUp
            | Self::Asked
            | Self::QualityFilter
            | Self::SingleBit
            | Self::Text => true,
            Self::FineStep | Self::BriefHold | Self::EveryReading | Self::NotCovered => false,
        }
    }

    pub fn text(self) -> &'static str {
        match self {
            Self::NoRollupTable => "there is no rollup table; `trendgate rollup` makes one",
            Self::NotRolledUp => "the table's config does not set rollup = true",
            Self::Asked => "source=raw was given",
            Self::QualityFilter => "quality= needs the raw rows",
            Self::SingleBit => "a single bit needs the raw rows",
            Self::Text => "text needs the raw rows",
            Self::FineStep => "the step is shorter than an hour",
            Self::BriefHold => "a hold or --max-hold under an hour needs the raw rows",
            Self::EveryReading => "this statistic needs every reading",

            Self::NotCovered => {
                "hours of the range are not rolled up (run `trendgate rollup`), are cut by a \
                 window's edge, or vary too much for the statistic"
            }
        }
    }
}

/// Says whether a rolled-up hour can stand for its readings.
pub trait HourTest: Debug + Send + Sync {
    fn allow(&self, hour: &Hour) -> bool;
}

#[derive(Clone, Copy, PartialEq, Serialize, ToSchema)]
#[schema(as = SegmentSource)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    Raw,
    Rollup,
    Sealed,
    Block,
    Archive,
}

/// Gives each part of a range to one tier: these ascending runs to rollups, and the rest to raw
/// rows.
pub fn share_out(range: TimeRange, rolled_up: &[TimeRange]) -> Vec<(Tier, TimeRange)> {
    let mut parts = Vec::new();
    let mut reached = range.from;
    for &run in rolled_up {
        parts.extend([
            (Tier::Raw, TimeRange::new(reached, run.from)),
            (Tier::Rollup, run),
        ]);
        reached = run.to;
    }
    parts.push((Tier::Raw, TimeRange::new(reached, range.to)));
    parts.retain(|(_, part)| !part.is_empty());
    parts
}

/// The rule by which each hour of a range is given to one tier.
#[derive(Clone, Debug)]
pub struct Tiers {
    pub grid: Grid,
    /// The rollup table. Even where it cannot serve, it shows which raw rows have expired.
    pub rollups: Option<Arc<Table>>,
    pub why_raw: Option<WhyRaw>,
    /// Cuts the grid's windows further.
    pub schedule: Option<Arc<Schedule>>,
    /// For windows that the grid does not have.
    pub cuts: Option<Arc<dyn HourTest>>,
    /// What the question's statistics are computed from.
    pub bases: Vec<Basis>,
    /// Whether it is the rule for a range next to that of the question.
    pub is_beside: bool,
    /// Outside this, the hours that are not rolled up go unread.
    pub raw_within: TimeRange,
    /// Whether rollups serve without a look for raw rows in their holes.
    pub trusts_holes: bool,
}

/// The piece of a window in which an hour starts.
#[derive(Clone, Copy)]
struct Piece {
    end: i64,
    counts: bool,
}

/// A range that one tier serves.
#[derive(Debug, PartialEq)]
pub enum Segment {
    Raw(TimeRange),
    /// For each field, the range's hours.
    Rolled(TimeRange, Vec<Vec<Hour>>),
}

/// Segments that tile a range, and what rollups lead one to expect of the raw ones.
#[derive(Debug, Default)]
pub struct Tiling {
    pub segments: Vec<Segment>,
    pub expected: Vec<Expected>,
}

/// A rollup's evidence that the raw table held at least `rows` rows in a part of one hour.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Expected {
    pub range: TimeRange,
    pub rows: i64,
}

/// Whether an hour's summary says all that a basis needs to know of its readings.
fn is_enough(hour: &Hour, basis: Basis) -> bool {
    let min = hour.summary.extremes.min.value;
    let max = hour.summary.extremes.max.value;
    match basis {
        Basis::Summary | Basis::Holds | Basis::Steps => true,
        Basis::HoldsBeyond(Threshold::Is(state)) => min == max || !state.may_lie_within(min, max),
        Basis::HoldsBeyond(threshold) => {
            (threshold.excess(min) > 0.0) == (threshold.excess(max) > 0.0)
        }
        Basis::Switches => min > 0.0 || max < 0.0 || min == max,
        Basis::FlatRuns => min == max,
        Basis::EveryReading | Basis::Bins => false,
    }
}

impl Tiers {
    /// The rule for a question that needs no more than each hour's summary.
    pub fn plain(grid: Grid, rollups: Option<Arc<Table>>, why_raw: Option<WhyRaw>) -> Self {
        Self {
            grid,
            rollups,
            why_raw,
            schedule: None,
            cuts: None,
            bases: Vec::new(),
            is_beside: false,
            raw_within: ALL_TIME,
            trusts_holes: false,
        }
    }

    pub fn has_steps(&self) -> bool {
        self.bases.contains(&Basis::Steps)
    }

    pub fn serving_rollups(&self) -> Option<&Arc<Table>> {
        self.rollups.as_ref().filter(|_| self.why_raw.is_none())
    }

    /// The rule for a range next to this one. That is one window, so rollups can serve it however
    /// fine the step.
    pub fn beside(&self, range: TimeRange) -> Self {
        Self {
            grid: Grid {
                range,
                step: None,
                ..self.grid
            },
            why_raw: self
                .why_raw
                .filter(|reason| reason.holds_beside_the_range()),
            rollups: self.rollups.clone(),
            schedule: None,
            cuts: None,
            bases: Vec::from_iter(self.has_steps().then_some(Basis::Steps)),
            is_beside: true,
            raw_within: ALL_TIME,
            trusts_holes: self.trusts_holes,
        }
    }

    /// The same rule for the hours that touch a part of its range.
    pub fn narrowed_to(&self, part: TimeRange) -> Self {
        let range = part.whole_hours().intersect(self.grid.range);
        Self {
            grid: Grid { range, ..self.grid },
            ..self.clone()
        }
    }

    pub fn read_range(&self) -> TimeRange {
        let range = self.grid.range;
        TimeRange::new(
            range.from,
            range.to + i64::from(self.reads_its_end() && !range.is_empty()),
        )
    }

    /// A step that ends on the instant after the range is the last window's.
    fn reads_its_end(&self) -> bool {
        self.has_steps() && !self.is_beside
    }

    fn can_use(&self, hour: &Hour, field: &Field, piece: Piece) -> bool {
        let is_in_one_window = self.grid.range.covers(hour.range()) && piece.end >= hour.range().to;
        let ends_the_last_step = self.reads_its_end() && hour.start == self.grid.range.to;
        let lacks_direction =
            field.is_circular && hour.summary.count > 0 && hour.summary.direction.is_none();
        let hides_steps = self.has_steps() && hour.has_tied_start;
        let says_enough = !piece.counts
            || ends_the_last_step
            || self.bases.iter().all(|&basis| is_enough(hour, basis));
        self.why_raw.is_none()
            && says_enough
            && self.cuts.as_ref().is_none_or(|cuts| cuts.allow(hour))
            && (is_in_one_window || ends_the_last_step)
            && !lacks_direction
            && !hides_steps
    }

    /// Tiles `range`, given each field's rolled-up hours in it in ascending time. An hour serves
    /// all of the fields or none.
    pub fn tile(&self, range: TimeRange, fields: &[Field], mut rolled: Vec<Vec<Hour>>) -> Tiling {
        let (runs, expected) = self.serving_runs(range, fields, &rolled);
        let segment = |(tier, part): (Tier, TimeRange)| match tier {
            Tier::Raw | Tier::Sealed | Tier::Block | Tier::Archive => Segment::Raw(part),
            Tier::Rollup => Segment::Rolled(
                part,
                rolled
                    .iter_mut()
                    .map(|hours| take_hours(hours, part))
                    .collect(),
            ),
        };
        // Taken from the end, a month that is one run keeps its lists, and nothing is copied.
        let parts = share_out(range, &runs).into_iter().rev();
        let mut segments: Vec<Segment> = parts.map(segment).collect();
        segments.reverse();
        Tiling { segments, expected }
    }

    /// The runs of hours that serve, and what the other hours lead one to expect of the raw rows.
    fn serving_runs(
        &self,
        range: TimeRange,
        fields: &[Field],
        rolled: &[Vec<Hour>],
    ) -> (Vec<TimeRange>, Vec<Expected>) {
        let mut runs: Vec<TimeRange> = Vec::new();
        let mut expected = Vec::new();
        let mut unread: Vec<&[Hour]> = rolled.iter().map(Vec::as_slice).collect();
        let pieces = Pieces {
            grid: self.grid,
            schedule: self.schedule.clone(),
        };
        let mut piece = Piece {
            end: i64::MIN,
            counts: true,
        };
        let mut of_fields: Vec<&Hour> = Vec::new();
        while let Some(start) = take_next_hour(&mut unread, &mut of_fields) {
            if start >= piece.end {
                piece = Piece {
                    end: pieces.end_of(start),
                    counts: pieces.counts(start),
                };
            }
            let serves = of_fields.len() == fields.len()
                && of_fields
                    .iter()
                    .zip(fields)
                    .all(|(hour, field)| self.can_use(hour, field, piece));
            if !serves {
                expected.extend(of_fields.iter().map(|hour| Expected::of(hour, range)));
                continue;
            }
            let end = (start + HOUR).min(range.to);
            match runs.last_mut() {
                Some(run) if run.to == start => run.to = end,
                _ => runs.push(TimeRange::new(start, end)),
            }
        }
        (runs, expected)
    }
}

/// Moves the earliest unread hour, of each field that has it, into `taken`. Returns its start.
fn take_next_hour<'a>(unread: &mut [&'a [Hour]], taken: &mut Vec<&'a Hour>) -> Option<i64> {
    let start = unread
        .iter()
        .filter_map(|hours| Some(hours.first()?.start))
        .min()?;
    taken.clear();
    for hours in unread {
        if hours.first().is_some_and(|hour| hour.start == start) {
            taken.extend(hours.split_off_first());
        }
    }
    Some(start)
}

/// Splits off the hours that start within a range, and drops any later ones.
fn take_hours(hours: &mut Vec<Hour>, range: TimeRange) -> Vec<Hour> {
    hours.truncate(hours.partition_point(|hour| hour.start < range.to));
    match hours.partition_point(|hour| hour.start < range.from) {
        0 => std::mem::take(hours),
        first => hours.split_off(first),
    }
}

impl Expected {
    /// Of a part of an hour, a rollup knows only whether one of its extremes lies there.
    fn of(hour: &Hour, within: TimeRange) -> Self {
        let range = hour.range().intersect(within);
        let summary = &hour.summary;
        let extremes = summary.extremes.readings();
        let has_extreme =
            summary.count > 0 && extremes.iter().any(|reading| range.contains(reading.time));
        Self {
            range,
            rows: if range == hour.range() {
                summary.count
            } else {
                has_extreme.into()
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::collection::btree_set;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{daily_table, seeded};
    use crate::time::MINUTE;
    use crate::time::period::Period;
    use crate::time::zone::Tz;

    /// The start of every hour that rollups serve. It checks that the segments tile the range.
    fn served_hours(tiling: &Tiling, range: TimeRange) -> Vec<i64> {
        let mut reached = range.from;
        let mut served = Vec::new();
        for segment in &tiling.segments {
            let (Segment::Raw(part) | Segment::Rolled(part, _)) = segment;
            assert_eq!(part.from, reached);
            reached = part.to;
            if let Segment::Rolled(_, fields) = segment {
                assert_eq!(fields[0], fields[1]);
                assert_eq!(fields[0].len() as i64 * HOUR, part.len());
                served.extend(fields[0].iter().map(|hour| hour.start));
            }
        }
        assert_eq!(reached, range.to);
        served
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn an_hour_serves_if_every_field_has_it_and_one_window_holds_it(
            stored in [btree_set(0..24i64, 0..24), btree_set(0..24i64, 0..24)],
            from in 0..60 * MINUTE,
            step_minutes in prop::sample::select(&[60, 90, 360][..]),
        ) {
            let range = TimeRange::new(from, 24 * HOUR - 1);
            let step = step_minutes * MINUTE;
            let grid = Grid { range, step: Some(Period::Fixed(step)), tz: Tz::UTC };
            let tiers = Tiers::plain(grid, None, None);
            let fields: Vec<Field> = daily_table("unused").all_fields().collect();
            let hour = |number: &i64| Hour { start: number * HOUR, ..Hour::default() };
            let hours = |field: &BTreeSet<i64>| field.iter().map(hour).collect();
            let rolled: Vec<Vec<Hour>> = stored.iter().map(hours).collect();
            let expected: Vec<i64> = stored[0]
                .intersection(&stored[1])
                .map(|number| number * HOUR)
                .filter(|&start| start >= from && start + HOUR <= range.to)
                .filter(|start| start / step == (start + HOUR - 1) / step)
                .collect();
            prop_assert_eq!(served_hours(&tiers.tile(range, &fields, rolled), range), expected);
        }
    }
}
