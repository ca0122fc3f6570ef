//! Tells whether a line's readings start late or stop early in a window.

use crate::readings::summary::Summary;
use crate::time::{HOUR, TimeRange};

/// A silence of this many usual pauses may leave a total short.
const PAUSES_OF_A_SHORTFALL: i64 = 3;
/// A point that reports on change pauses unevenly, so it takes many more to call it dead.
const PAUSES_OF_A_DEAD_SENSOR: i64 = 20;
const READINGS_OF_A_RHYTHM: i64 = 12;

/// It gathers the pieces of one window at a time.
#[derive(Default)]
pub struct Silence {
    /// The time of the last reading before the window.
    previous: Option<i64>,
    /// From the window's first reading to its last, whether or not their time counts.
    readings: Option<TimeRange>,
    count: i64,
    /// From the first instant that counts to the last.
    counted: Option<TimeRange>,
}

#[derive(Default)]
pub struct Verdict {
    /// The readings start later, or stop earlier, than their usual pause explains.
    pub falls_short: bool,
    /// A steady flow of readings stopped, and the last one's hold went on for hours.
    pub outlives_readings: bool,
}

fn widen(span: &mut Option<TimeRange>, later: TimeRange) {
    *span = Some(TimeRange::new(span.unwrap_or(later).from, later.to));
}

impl Silence {
    pub fn after(previous: Option<i64>) -> Self {
        Self {
            previous,
            ..Self::default()
        }
    }

    /// `counted` is the piece's time that has passed, if the piece counts.
    pub fn add_piece(&mut self, summary: &Summary, counted: Option<TimeRange>) {
        if summary.count > 0 {
            let extremes = summary.extremes;
            widen(
                &mut self.readings,
                TimeRange::new(extremes.first.time, extremes.last.time),
            );
            self.count += summary.count;
        }
        if let Some(counted) = counted.filter(|counted| !counted.is_empty()) {
            widen(&mut self.counted, counted);
        }
    }

    /// Judges the window, and starts the next. A reading holds for at most `hold`.
    pub fn end_window(&mut self, hold: i64) -> Verdict {
        let verdict = self.judge(hold).unwrap_or_default();
        *self = Self::after(self.readings.map(|span| span.to).or(self.previous));
        verdict
    }

    fn judge(&self, hold: i64) -> Option<Verdict> {
        let (readings, counted) = self.readings.zip(self.counted)?;
        let pause = match self.count {
            1 => readings.from - self.previous?,
            count => readings.len() / (count - 1),
        };
        let before_first = readings.from - counted.from;
        let after_last = counted.to - readings.to;
        Some(Verdict {
            falls_short: before_first.max(after_last) > HOUR.max(PAUSES_OF_A_SHORTFALL * pause),
            outlives_readings: self.count >= READINGS_OF_A_RHYTHM
                && after_last.min(hold) > (2 * HOUR).max(PAUSES_OF_A_DEAD_SENSOR * pause),
        })
    }
}
