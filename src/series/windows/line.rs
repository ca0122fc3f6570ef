//! Readings and rolled-up hours to the statistics of one line's windows.

use super::histogram::Binner;
use super::reduction::Reduction;
use super::silence::Silence;
use super::statistic::Statistic;
use super::totals::ReadingTotals;
use super::values::ValueWriter;
use crate::answer::notes::{Caveats, Note};
use crate::catalog::series::Series;
use crate::engine::line::Figures;
use crate::engine::read::carry::Carry;
use crate::meter::kind::{Gaps, MeterKind, MeterRules};
use crate::meter::step::Verdict;

use crate::meter::windows::{Edges, MeterWindows};
use crate::readings::Reading;
use crate::readings::basis::Basis;
use crate::readings::feed::{Consumer, take_before};
use crate::readings::holds::Held;
use crate::readings::hour::Hour;
use crate::readings::rhythm::{Beats, Hold, Rhythm};
use crate::readings::status::Status;
use crate::readings::summary::{Extremes, Summary};
use crate::series::notes::{
    BEFORE_ITS_TARIFF, EARLIER_ROLLUPS, HOLD_OUTLIVES_READINGS, MEMBER_FALLS_SHORT, PARTLY_COVERED,
    STATE_IS_SILENT,
};
use crate::table::column::Field;
use crate::time::schedule::Pieces;
use crate::time::{DAY, HOUR, TimeRange, floor_to};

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
    /// `None` if no statistic needs to know how long readings hold, or how often they come.
    hold: Option<Hold>,
    needs_holds: bool,
    needs_reported: bool,
    beats: Beats,
    /// For the values of `of=`, the end of the last one's window.
    given_end: Option<i64>,
    gaps: Gaps,
    needs_runs: bool,
    needs_values: bool,
    binners: Vec<Binner>,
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
    pub fn new(
        reduction: &Reduction,
        field: &Field,
        now: i64,
        before: Carry,
        series: &Series,
    ) -> Self {
        let rules = MeterRules {
            kind: reduction.rules.meter,
            max_rate: series.max_rate(),
        };
        let meter = reduction.needs(Basis::Steps).then(|| {
            MeterWindows::new(
                reduction.pieces.clone(),
                rules,
                before.log.unwrap_or_default(),
                before.last,
            )
            .with_levels(
                reduction
                    .statistics
                    .iter()
                    .any(|statistic| matches!(statistic, Statistic::Opening | Statistic::Closing)),
            )
        });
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
            hold: (reduction.needs_holds() || reduction.has_plain_sum())
                .then_some(reduction.hold_of(field)),
            needs_holds: reduction.needs_holds(),
            needs_reported: reduction.has_plain_sum(),
            beats: before.beats,
            given_end: None,
            gaps: reduction.gaps,
            needs_runs: reduction.needs(Basis::Switches) || reduction.needs(Basis::FlatRuns),
            needs_values: reduction.needs(Basis::EveryReading),
            binners: reduction
                .histograms()
                .map(|histogram| Binner::new(histogram, field.kind))
                .collect(),
            last_reading: before.last,
            current: Piece::starting(pieces.grid.range.from, pieces, &no_holds, before.last),
            no_holds,
            meter,
            values: ValueWriter::new(reduction, field.kind, now, series),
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
    }

    /// Whether readings from this time on, which is past the range, could still change a window.
    pub fn wants_readings_from(&self, time: i64) -> bool {
        self.meter
            .as_ref()
            .is_some_and(|meter| meter.wants_readings_from(time))
    }

    pub fn wants_earlier(&self) -> Option<(MeterKind, i64)> {
        self.meter.as_ref()?.wants_earlier()
    }

    pub fn add_earlier(&mut self, wider: Carry) {
        if let Some((meter, log)) = self.meter.as_mut().zip(wider.log) {
            meter.add_earlier(log);
        }
    }

    /// Adds a value of `of=`, which holds until a time of its own.
    pub fn add_reading_until(&mut self, reading: Reading, end: i64, status: Status) {
        self.add_readings(&[reading]);
        self.given_end = Some(end);
        self.current.totals.status = self.current.totals.status.max(status);
    }

    /// Takes the readings of the next piece all at once, and closes it. They must leave no gap that a sum would miss.
    pub fn add_piece(&mut self, summary: Summary) {
        self.last_reading = None;
        (
            self.current.totals.summary,
            self.current.totals.reported_millis,
        ) = (summary, self.current.range.len());
        self.advance(self.current.range.to);
    }

    /// For a meter whose pieces have all come at once.
    pub fn add_verdict(&mut self, verdict: Verdict) {
        if let Some(meter) = &mut self.meter {
            meter.given = Some((verdict, self.has_readings));
        }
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
    pub fn finish(&mut self, line: &str) -> Vec<Note> {
        self.advance(self.pieces.grid.range.to);
        let add_steps = |piece, totals| self.values.add_steps(piece, totals);
        let of_meter = self
            .meter
            .take()
            .map(|mut meter| meter.finish(self.gaps, &self.missing, add_steps));
        if self.is_a_forgotten_state() {
            self.caveats.insert(STATE_IS_SILENT);
        }
        self.values.finish();
        if self.values.lacks_a_price {
            self.caveats.insert(BEFORE_ITS_TARIFF);
        }
        let is_partly_held = self.held_millis > 0
            && (self.held_millis as f64) < FULL_COVERAGE * self.elapsed_millis as f64;
        if is_partly_held && !self.no_holds.beyond.is_empty() {
            self.caveats.insert(PARTLY_COVERED);
        }
        let of_meter = of_meter.into_iter().flat_map(|remarks| remarks.about(line));
        std::mem::take(&mut self.caveats)
            .about(line)
            .chain(of_meter)
            .collect()
    }

    /// Whether a state holds at the end after a silence far longer than any before.
    fn is_a_forgotten_state(&self) -> bool {
        const TIMES_THE_LONGEST_PAUSE: i64 = 5;
        let end = self.pieces.grid.range.to.min(self.now);
        let Some(last) = self
            .last_reading
            .filter(|_| self.hold == Some(Hold::OfState))
        else {
            return false;
        };
        let usual = self
            .beats
            .longest_pause()
            .map_or(30 * DAY, |pause| TIMES_THE_LONGEST_PAUSE * pause);
        end - last.time > usual.max(2 * DAY)
    }

    /// How many readings the current piece keeps for a percentile.
    pub fn kept_readings(&self) -> usize {
        self.current.totals.values.len()
    }

    pub fn has_readings(&self) -> bool {
        self.has_readings
    }

    /// How many windows have all of their statistics, and have not been taken.
    pub fn finished_count(&mut self) -> usize {
        self.values.finished_count()
    }

    /// `count` is at most `finished_count`.
    pub fn take_finished(&mut self, count: usize) -> Figures {
        self.values.take_finished(count)
    }

    /// How long the last reading holds.
    #[inline]
    fn hold_of(&self, hold: Hold, holding: Reading, until: i64) -> i64 {
        match self.given_end {
            Some(end) => end - holding.time,
            None => hold.as_far_as(&self.beats, holding.time, until),
        }
    }

    /// How long the last reading stands for, before the next one counts as missing.
    fn interval_of(&self, hold: Hold, holding: Reading, until: i64) -> i64 {
        let is_within_an_hour = floor_to(holding.time, HOUR) == floor_to(until, HOUR);
        let is_learned =
            self.given_end.is_none() && matches!(hold, Hold::Learned(_)) && !is_within_an_hour;
        match is_learned.then(|| self.beats.rhythm_until(holding.time)) {
            Some(Rhythm::Regular(interval)) if until - holding.time >= 2 * interval => interval,
            Some(Rhythm::Regular(interval)) => 2 * interval,
            _ => self.hold_of(hold, holding, until),
        }
    }

    #[inline]
    fn hold_until(&mut self, until: i64) {
        let Some((hold, holding)) = self.hold.zip(self.last_reading) else {
            return;
        };
        let start = holding.time.max(self.current.range.from);
        let millis_of =
            |length: i64| (until.min(holding.time + length).min(self.now) - start).max(0);
        if self.needs_reported {
            self.current.totals.reported_millis +=
                millis_of(self.interval_of(hold, holding, until));
        }
        if self.needs_holds {
            let millis = millis_of(self.hold_of(hold, holding, until));
            self.current.totals.held.add(holding.value, millis);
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
        let is_at_an_end =
            range.from == self.pieces.grid.range.from || range.to == self.pieces.grid.range.to;
        let elapsed = range.intersect(TimeRange::new(i64::MIN, self.now));
        totals.elapsed_millis = elapsed.len();
        totals.lacks_readings = lacks_since(range.from);
        totals.lacks_holds = self
            .hold
            .is_none_or(|hold| lacks_since(held_since.max(range.from - hold.longest())));
        totals.wanted_millis = if is_at_an_end {
            self.pieces.window_from(range.from).1
        } else {
            range.len()
        };
        if range.len() < totals.wanted_millis {
            totals.status = Status::Partial;
        }
        self.beats.forget_the_oldest();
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
        let verdict = self.silence.end_window(
            self.hold
                .zip(self.last_reading)
                .map_or(0, |(hold, last)| self.hold_of(hold, last, piece.to)),
        );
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
                for &reading in inside {
                    self.follow(reading);
                    self.beats.add(reading, reading, 1);
                }
            }
            let totals = &mut self.current.totals;
            if self.needs_values {
                totals
                    .values
                    .extend(inside.iter().map(|reading| reading.value));
            }
            for (index, binner) in self.binners.iter().enumerate() {
                if totals.bins.len() == index {
                    totals.bins.push((binner.histogram, Vec::new()));
                }
                binner.count(inside, &mut totals.bins[index].1);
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
            let Extremes { first, last, .. } = hour.summary.extremes;
            self.current.totals.reported_millis += last.time - first.time;
            self.beats.add_hour(hour);
            if self.needs_holds && !self.current.totals.held.add_hour(hour) {
                self.caveats.insert(EARLIER_ROLLUPS);
            }
            self.pass(hour.summary.extremes.last);
        }
        self.current.totals.summary.extend(&hour.summary);
    }

    fn add_break(&mut self, time: i64) {
        self.advance(time);
        if !self.current.range.is_empty() {
            self.hold_until(time);
        }
        self.last_reading = None;
    }

    fn add_bad_reading(&mut self, reading: Reading, _: i64) {
        self.add_bad_count(reading.time, 1);
    }

    fn add_bad_count(&mut self, time: i64, count: i64) {
        self.advance(time);
        self.current.totals.bad_count += count;
    }
}
