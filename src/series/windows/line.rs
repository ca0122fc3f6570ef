//! Readings and rolled-up hours to the statistics of one line's windows.

use super::reduction::Reduction;
use super::silence::Silence;
use super::totals::ReadingTotals;
use super::values::ValueWriter;
use crate::answer::notes::Caveats;
use crate::engine::line::Figures;
use crate::meter::carry::Carry;
use crate::meter::notes::EARLIER_ROLLUPS;
use crate::meter::windows::MeterWindows;
use crate::readings::Reading;
use crate::readings::basis::Basis;
use crate::readings::feed::{Consumer, take_before};
use crate::readings::holds::Held;
use crate::readings::hour::Hour;
use crate::readings::summary::Summary;
use crate::series::notes::{HOLD_OUTLIVES_READINGS, MEMBER_FALLS_SHORT, PARTLY_COVERED};
use crate::table::column::Field;
use crate::time::TimeRange;
use crate::time::schedule::Pieces;

/// Held values that cover less than this share of the time get a caveat.
const FULL_COVERAGE: f64 = 0.99;

/// The piece that readings are being added to.
struct Piece {
    /// The piece after the last is empty, and starts at the range's end.
    range: TimeRange,
    totals: ReadingTotals,
    /// The time of the reading that holds at its start.
    held_since: i64,
}

pub struct Windows {
    pieces: Pieces,
    now: i64,
    is_circular: bool,
    is_member: bool,
    /// The longest that a reading holds. `None` if no statistic needs holds.
    hold: Option<i64>,
    needs_runs: bool,
    needs_values: bool,
    no_holds: Held,
    last_reading: Option<Reading>,
    current: Piece,
    /// `None` if no statistic needs steps.
    meter: Option<MeterWindows<Pieces>>,
    values: ValueWriter,
    missing: Vec<TimeRange>,
    has_readings: bool,
    silence: Silence,
    /// Of the time that counts.
    held_millis: i64,
    elapsed_millis: i64,
    caveats: Caveats,
}

impl Windows {
    pub fn new(reduction: &Reduction, field: &Field, now: i64, before: &Carry) -> Self {
        let meter = reduction
            .step_rules()
            .map(|rules| MeterWindows::new(reduction.pieces.clone(), rules, before));
        let thresholds = reduction.bases().filter_map(|basis| match basis {
            Basis::HoldsBeyond(threshold) => Some(threshold),
            _ => None,
        });
        let no_holds = Held::new(field.is_circular).watching(thresholds);
        let pieces = &reduction.pieces;
        Self {
            pieces: pieces.clone(),
            now,
            is_circular: field.is_circular,
            is_member: reduction.is_member,
            hold: reduction.needs_holds().then_some(reduction.rules.hold),
            needs_runs: reduction.needs(Basis::Switches) || reduction.needs(Basis::FlatRuns),
            needs_values: reduction.needs(Basis::EveryReading),
            last_reading: before.last,
            current: Piece::starting(pieces.grid.range.from, pieces, &no_holds, before.last),
            no_holds,
            meter,
            values: ValueWriter::new(reduction, field.kind),
            missing: Vec::new(),
            has_readings: false,
            silence: Silence::after(before.last.map(|reading| reading.time)),
            held_millis: 0,
            elapsed_millis: 0,
            caveats: Caveats::default(),
        }
    }

    /// What could not be read so far. It must be known before any later reading is added.
    pub fn set_missing(&mut self, missing: &[TimeRange]) {
        self.missing = missing.to_vec();
        if let Some(meter) = &mut self.meter {
            meter.set_missing(missing);
        }
    }

    /// Whether readings from this time on, which is past the range, could still change a window.
    pub fn wants_readings_from(&self, time: i64) -> bool {
        self.meter
            .as_ref()
            .is_some_and(|meter| meter.wants_readings_from(time))
    }

    /// Adds a reading that holds until a time of its own.
    pub fn add_reading_until(&mut self, reading: Reading, end: i64) {
        self.add_readings(&[reading]);
        self.hold = self.hold.and(Some(end - reading.time));
    }

    /// Closes the pieces that end at or before `time`. No earlier reading may follow.
    pub fn advance(&mut self, time: i64) {
        while !self.current.range.is_empty() && self.current.range.to <= time {
            let end = self.current.range.to;
            self.hold_until(end);
            let next = Piece::starting(end, &self.pieces, &self.no_holds, self.last_reading);
            let closed = std::mem::replace(&mut self.current, next);
            self.close(closed);
        }
    }

    /// Closes every window, and returns what a reader of the line should know.
    pub fn finish(&mut self) -> Caveats {
        self.advance(self.pieces.grid.range.to);
        if let Some(meter) = &mut self.meter {
            meter.finish();
            self.caveats.extend(meter.caveats(self.has_readings));
        }
        self.pass_steps_on();
        self.values.finish();
        let is_partly_held = self.held_millis > 0
            && (self.held_millis as f64) < FULL_COVERAGE * self.elapsed_millis as f64;
        if is_partly_held && !self.no_holds.beyond.is_empty() {
            self.caveats.insert(PARTLY_COVERED);
        }
        std::mem::take(&mut self.caveats)
    }

    pub fn has_readings(&self) -> bool {
        self.has_readings
    }

    /// How many windows have all of their statistics, and have not been taken.
    pub fn finished_count(&mut self) -> usize {
        self.pass_steps_on();
        self.values.finished_count()
    }

    /// `count` is at most `finished_count`.
    pub fn take_finished(&mut self, count: usize) -> Figures {
        self.values.take_finished(count)
    }

    fn pass_steps_on(&mut self) {
        let steps = self.meter.as_mut().map(MeterWindows::take_finished);
        for (piece, totals) in steps.into_iter().flatten() {
            self.values.add_steps(piece, totals);
        }
    }

    #[inline]
    fn hold_until(&mut self, until: i64) {
        if let (Some(longest), Some(holding)) = (self.hold, self.last_reading) {
            let start = holding.time.max(self.current.range.from);
            let end = until.min(holding.time + longest).min(self.now);
            self.current
                .totals
                .held
                .add(holding.value, (end - start).max(0));
        }
    }

    /// Ends the hold of the reading before, and starts that of a reading of the current piece.
    #[inline]
    fn follow(&mut self, reading: Reading) {
        self.hold_until(reading.time);
        self.pass(reading);
        if reading.time == self.current.range.from {
            self.current.held_since = reading.time;
        }
    }

    #[inline]
    fn pass(&mut self, reading: Reading) {
        let before = self.last_reading.replace(reading);
        if self.needs_runs {
            self.current.totals.runs.add(reading, before);
        }
    }

    fn close(
        &mut self,
        Piece {
            range,
            mut totals,
            held_since,
        }: Piece,
    ) {
        let lacks_since = |since: i64| {
            let needed = TimeRange::new(since, range.to);
            self.missing.iter().any(|missing| missing.overlaps(needed))
        };
        let elapsed = range.intersect(TimeRange::new(i64::MIN, self.now));
        totals.elapsed_millis = elapsed.len();
        totals.lacks_readings = lacks_since(range.from);
        totals.lacks_holds = self
            .hold
            .is_none_or(|longest| lacks_since(held_since.max(range.from - longest)));
        self.has_readings |= totals.summary.count > 0;
        let counts = self.pieces.counts(range.from);
        if counts {
            self.held_millis += totals.held.millis;
            self.elapsed_millis += totals.elapsed_millis;
        }
        self.watch_silence(range, &totals.summary, counts.then_some(elapsed));
        self.values.add_readings(range, totals);
    }

    fn watch_silence(&mut self, piece: TimeRange, summary: &Summary, counted: Option<TimeRange>) {
        let has_thresholds = !self.no_holds.beyond.is_empty();
        if !self.is_member && !has_thresholds {
            return;
        }
        self.silence.add_piece(summary, counted);
        if self.pieces.schedule.is_some() && piece.to < self.pieces.grid.end_of(piece.from) {
            return;
        }
        let verdict = self.silence.end_window(self.hold.unwrap_or(0));
        if self.is_member && verdict.falls_short {
            self.caveats.insert(MEMBER_FALLS_SHORT);
        }
        if has_thresholds && verdict.outlives_readings {
            self.caveats.insert(HOLD_OUTLIVES_READINGS);
        }
    }
}

impl Piece {
    fn starting(from: i64, pieces: &Pieces, no_holds: &Held, holding: Option<Reading>) -> Self {
        Self {
            range: TimeRange::new(from, pieces.end_of(from)),
            totals: ReadingTotals {
                held: no_holds.clone(),
                ..ReadingTotals::default()
            },
            held_since: holding.map_or(i64::MIN, |reading| reading.time),
        }
    }
}

impl Consumer for Windows {
    fn add_readings(&mut self, mut readings: &[Reading]) {
        if let Some(meter) = &mut self.meter {
            meter.add_readings(readings);
        }
        while let Some(first) = readings.first() {
            self.advance(first.time);
            if self.current.range.is_empty() {
                return;
            }
            let inside = take_before(&mut readings, self.current.range.to);
            if self.hold.is_some() || self.needs_runs {
                inside.iter().for_each(|&reading| self.follow(reading));
            }
            let totals = &mut self.current.totals;
            if self.needs_values {
                totals
                    .values
                    .extend(inside.iter().map(|reading| reading.value));
            }
            totals
                .summary
                .extend(&Summary::of(inside, self.is_circular));
        }
    }

    /// The plan gives an hour only where its summary is enough for every statistic.
    fn add_hour(&mut self, hour: &Hour) {
        if let Some(meter) = &mut self.meter {
            meter.add_hour(hour);
        }
        self.advance(hour.start);
        if self.current.range.is_empty() {
            return;
        }
        if self.hold.is_some() || self.needs_runs {
            self.follow(hour.summary.extremes.first);
            if self.hold.is_some() && !self.current.totals.held.add_hour(hour) {
                self.caveats.insert(EARLIER_ROLLUPS);
            }
            self.pass(hour.summary.extremes.last);
        }
        self.current.totals.summary.extend(&hour.summary);
    }
}
