//! Where rolled-up hours and seals lack readings that may yet come.
//!
//! A copy vouches for the readings that it saw, never for their absence.

use crate::readings::hour::Hour;
use crate::time::{DAY, HOUR, MINUTE, TimeRange, floor_to, union};

/// Less missing time than this is jitter, or a lost message.
const SHORTEST_HOLE: i64 = 5 * MINUTE;
/// With fewer pauses than this, a series may only seem regular.
const PAUSES_OF_A_RHYTHM: usize = 8;

/// A seal sees only its own day. There, a slow rhythm must also reach both ends to leave no hole.
const PAUSES_OF_A_DAYS_RHYTHM: usize = 3;
/// One read of the whole costs less than more reads than this.
const MOST_HOLES_OF_A_DAY: usize = 3;

/// Consecutive readings of one hour, good or bad.
struct Span {
    first: i64,
    last: i64,
    count: i64,
}

impl Span {
    fn of(hour: &Hour) -> Option<Self> {
        let (ends, count) = (hour.ends(), hour.row_count());
        (count > 0).then_some(Self {
            first: ends.first.time,
            last: ends.last.time,
            count,
        })
    }
}

/// The series' usual pause, and whether it keeps to that.
fn rhythm(spans: &[Span]) -> Option<(i64, bool)> {
    let pause = |(index, span): (usize, &Span)| match span.count {
        1 => Some(span.first - spans[index.checked_sub(1)?].last),
        count => Some((span.last - span.first) / (count - 1)),
    };
    let mut pauses: Vec<i64> = spans.iter().enumerate().filter_map(pause).collect();
    let middle = pauses.len().checked_sub(1)? / 2;
    let usual = *pauses.select_nth_unstable(middle).1;
    let steady = pauses
        .iter()
        .filter(|&&pause| (pause - usual).abs() <= usual / 5);
    Some((usual, 4 * steady.count() >= 3 * pauses.len()))
}

/// The usual pause of a series that keeps a rhythm, given the span of each hour.
fn usual_pause(hours: &[Span], fewest_pauses: usize) -> Option<i64> {
    let is_shown = |usual: i64| usual < HOUR || hours.len() > fewest_pauses;
    rhythm(hours).and_then(|(usual, is_steady)| (is_steady && is_shown(usual)).then_some(usual))
}

/// The ranges, within some ascending hours, in which the raw table may have gained rows.
///
/// For a series that keeps a rhythm, those are where a reading is overdue. For any other, every
/// pause of an hour is one.
pub fn holes(hours: &[Hour]) -> Vec<TimeRange> {
    let Some((first, last)) = hours.first().zip(hours.last()) else {
        return Vec::new();
    };
    let all = first.range().hull(last.range());
    let spans: Vec<Span> = hours.iter().filter_map(Span::of).collect();
    let holes = holes_among(&spans, all, usual_pause(&spans, PAUSES_OF_A_RHYTHM));
    if holes.is_empty() {
        return holes;
    }
    within_hours(&holes, hours)
}

/// The same for a range whose readings have these ascending times. Those show each long pause exactly.
pub fn holes_in_times(times: &[i64], all: TimeRange) -> Vec<TimeRange> {
    let spans = |longest_pause: i64| {
        let runs = times
            .chunk_by(|&a, &b| floor_to(a, HOUR) == floor_to(b, HOUR) && b - a <= longest_pause);
        Vec::from_iter(runs.map(|run| Span {
            first: run[0],
            last: run[run.len() - 1],
            count: run.len() as i64,
        }))
    };
    let usual = usual_pause(&spans(HOUR), PAUSES_OF_A_DAYS_RHYTHM);
    let longest_pause = usual.map_or(HOUR, |usual| usual + overdue_by(usual) - 1);
    union(holes_among(&spans(longest_pause), all, usual))
}

/// How late a reading of a regular series must be to leave a hole.
fn overdue_by(usual: i64) -> i64 {
    (usual * 3 / 4).max(SHORTEST_HOLE)
}

fn holes_among(spans: &[Span], all: TimeRange, usual: Option<i64>) -> Vec<TimeRange> {
    let (overdue_by, pause_of_a_hole, edge_of_a_hole) = match usual {
        Some(usual) => {
            let overdue_by = overdue_by(usual);
            (overdue_by, usual + overdue_by, usual.max(SHORTEST_HOLE))
        }
        None => (HOUR, HOUR + 1, SHORTEST_HOLE),
    };
    let mut holes = Vec::new();
    let mut before: Option<i64> = None;
    for span in spans {
        match before {
            Some(last) if span.first - last >= pause_of_a_hole => {
                holes.push(TimeRange::new(last + 1, span.first))
            }
            None if span.first - all.from >= edge_of_a_hole => {
                holes.push(TimeRange::new(all.from, span.first))
            }
            _ => {}
        }
        if usual
            .is_some_and(|usual| span.last - span.first - (span.count - 1) * usual >= overdue_by)
        {
            holes.push(TimeRange::new(span.first, span.last + 1));
        }
        before = Some(span.last);
    }
    let after = TimeRange::new(before.map_or(all.from, |last| last + 1), all.to);
    holes.extend((after.len() >= edge_of_a_hole).then_some(after));
    holes
}

/// The holes by day, less the hours that are not rolled up, which are read raw in any case.
fn within_hours(holes: &[TimeRange], hours: &[Hour]) -> Vec<TimeRange> {
    let mut found = Vec::new();
    let day_of = |hour: &Hour| floor_to(hour.start, DAY);
    for run in hours.chunk_by(|a, b| a.start + HOUR == b.start && day_of(a) == day_of(b)) {
        let range = run[0].range().hull(run[run.len() - 1].range());
        let near = holes[holes.partition_point(|hole| hole.to <= range.from)..].iter();
        let of_run = union(
            near.take_while(|hole| hole.from < range.to)
                .map(|hole| hole.intersect(range)),
        );
        if of_run.len() > MOST_HOLES_OF_A_DAY {
            found.extend(
                of_run
                    .into_iter()
                    .reduce(TimeRange::hull)
                    .map(TimeRange::whole_hours),
            );
        } else {
            found.extend(of_run);
        }
    }
    found
}

/// How many rows the hours show to lie in one of their holes.
pub fn rows_in(hole: TimeRange, hours: &[Hour]) -> i64 {
    let near = hours[hours.partition_point(|hour| hour.start + HOUR <= hole.from)..].iter();
    let spans = near
        .take_while(|hour| hour.start < hole.to)
        .filter_map(Span::of);
    spans
        .filter(|span| hole.contains(span.first))
        .map(|span| span.count)
        .sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::readings::Reading;
    use crate::testing::{OCTOBER, first_day};

    /// The holes of a day with readings at these minutes, in minutes.
    fn holes_of(minutes: impl Iterator<Item = i64>) -> Vec<(i64, i64)> {
        let readings: Vec<Reading> = minutes
            .map(|minute| Reading {
                time: OCTOBER + minute * MINUTE,
                value: 1.0,
            })
            .collect();
        let minute = |time: i64| (time - OCTOBER) / MINUTE;
        holes(&first_day(&readings, false))
            .iter()
            .map(|hole| (minute(hole.from), minute(hole.to)))
            .collect()
    }

    #[test]
    fn a_regular_series_has_a_hole_only_where_readings_are_overdue() {
        for interval in [1, 15, 60, 120] {
            for phase in [0, interval / 2, interval - 1] {
                assert_eq!(
                    holes_of((phase..1_440).step_by(interval as usize)),
                    [],
                    "{interval} {phase}"
                );
            }
        }
        assert_eq!(holes_of((0..1_440).filter(|minute| minute % 50 != 7)), []);
        assert_eq!(
            holes_of((0..1_440).filter(|minute| !(500..700).contains(minute))),
            [(499, 700)]
        );
        assert_eq!(
            holes_of((0..1_440).filter(|minute| !(610..640).contains(minute))),
            [(600, 659)]
        );
        assert_eq!(holes_of((15..1_425).step_by(15)), [(0, 15), (1_410, 1_440)]);
    }

    #[test]
    fn any_long_pause_of_another_series_is_a_hole() {
        assert_eq!(
            holes_of([2, 3, 400, 440, 1_439].into_iter()),
            [(3, 400), (440, 1_439)]
        );
        assert_eq!(holes_of([].into_iter()), [(0, 1_440)]);
    }

    #[test]
    fn times_show_a_hole_exactly_and_scattered_losses_by_their_hour() {
        let holes_without = |is_lost: fn(i64) -> bool| {
            let times = Vec::from_iter(
                (0..1_440)
                    .filter(|&minute| !is_lost(minute))
                    .map(|minute| minute * MINUTE),
            );
            let holes = holes_in_times(&times, TimeRange::new(0, DAY));
            Vec::from_iter(
                holes
                    .iter()
                    .map(|hole| (hole.from / MINUTE, hole.to / MINUTE)),
            )
        };
        assert_eq!(holes_without(|minute| minute % 50 == 7), []);
        assert_eq!(
            holes_without(|minute| (610..640).contains(&minute)),
            [(609, 640)]
        );
        assert_eq!(
            holes_without(|minute| !(30..1_400).contains(&minute)),
            [(0, 30), (1_399, 1_440)]
        );
        assert_eq!(
            holes_without(|minute| minute / 60 == 2 && minute % 6 == 3),
            [(120, 179)]
        );
    }
}
