//! The parameters that say when.

use super::parameters::parameters;
use super::values::Millis;
use crate::answer::error::{Code, Error, Result};
use crate::time::rfc3339::Time;
use crate::time::text::parse_time;
use crate::time::zone::Tz;
use crate::time::{ALL_TIME, DAY, TimeRange};

parameters! {
    pub struct InZone {
        /// IANA zone for times without an offset, and for calendar windows.
        tz: Tz = "UTC",
    }
}

parameters! {
    pub struct Start {
        /// Start of the range, included: RFC 3339, a date or local time in `tz`, epoch
        /// milliseconds, `now-6h`, `now/d` or `now/w+1w`. Default: 24 h before `to`; for raw rows,
        /// a tail of the newest.
        #[example = "now-3d"]
        from: Option<String>,
    }
}

parameters! {
    pub struct End {
        /// End of the range, left out.
        to: String = "now",
    }
}

parameters! {
    pub struct InRange {
        start: Start,
        end: End,
        zone: InZone,
    }
}

parameters! {
    pub struct AsOf {
        /// Answer from the readings, as of this time.
        at: Option<String>,
    }
}

parameters! {
    pub struct Staleness {
        /// Add `stale`, true for what is older than this.
        #[example = "15m"]
        stale_after: Option<Millis>,
    }
}

pub fn instant(name: &str, text: &str, tz: Tz, now: i64) -> Result<i64> {
    parse_time(text, tz, now).map_err(|why| Error::bad_parameter(name, text, why))
}

/// Without `from`, the range starts `reach` before its end. `zone_of` gives the zone in which a
/// text is read.
pub fn range_between(
    Start { from }: &Start,
    End { to }: &End,
    reach: i64,
    now: i64,
    zone_of: impl Fn(&str) -> Tz,
) -> Result<TimeRange> {
    let read = |name: &str, text: &str| instant(name, text, zone_of(text), now);
    let from = from.as_ref().map(|from| read("from", from)).transpose()?;
    let to = read("to", to)?;
    let from = from.unwrap_or((to - reach).max(ALL_TIME.from));
    if from > to {
        let detail = format!("from ({}) is after to ({}).", Time(from), Time(to));
        return Err(Error::new(Code::BadParameter, detail));
    }
    Ok(TimeRange::new(from, to))
}

impl InRange {
    pub fn tz(&self) -> Tz {
        self.zone.tz
    }

    pub fn at(&self, now: i64) -> Result<TimeRange> {
        self.reaching(DAY, now)
    }

    pub fn reaching(&self, reach: i64, now: i64) -> Result<TimeRange> {
        range_between(&self.start, &self.end, reach, now, |_| self.tz())
    }
}

impl AsOf {
    pub fn instant(&self, zone: &InZone, now: i64) -> Result<Option<i64>> {
        self.at
            .as_ref()
            .map(|at| instant("at", at, zone.tz, now))
            .transpose()
    }
}

impl Staleness {
    /// The time from which a reading is fresh at an instant, if that is asked.
    pub fn fresh_since(&self, instant: i64) -> Option<i64> {
        self.stale_after.map(|Millis(age)| instant - age)
    }
}
