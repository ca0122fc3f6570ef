//! The parameters that say when.

use super::options::Partial;
use super::parameters::parameters;
use super::query_string::QueryString;
use super::values::Millis;
use crate::answer::error::{Code, Error, Result};
use crate::store::freshness::Freshness;
use crate::time::grid::Grid;
use crate::time::rfc3339::Time;
use crate::time::text::{is_bare_date, is_relative, parse_time};
use crate::time::zone::Tz;
use crate::time::{self, ALL_TIME, DAY, TimeRange};

parameters! {
    pub struct InZone {
        /// IANA zone for times without an offset, and for calendar windows. For a vehicle, a bare date
        /// without it is one of `fleet.tz`.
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
        /// End of the range, left out. `2026-03/end` takes in that month, and `2026-03-09/end` that day.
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
    pub struct Alignment {
        /// Widen the range to whole windows, though not beyond now.
        align: bool = "false",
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

/// Without `from`, the range starts `reach` before its end.
pub fn range_between(
    Start { from }: &Start,
    End { to }: &End,
    reach: i64,
    now: i64,
    tz: Tz,
) -> Result<TimeRange> {
    let read = |name: &str, text: &str| instant(name, text, tz, now);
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
        range_between(&self.start, &self.end, reach, now, self.tz())
    }
}

impl Alignment {
    pub fn applied_to(&self, grid: Grid, now: i64) -> Grid {
        if self.align { grid.aligned(now) } else { grid }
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

/// Reads the bare dates of a query that gives no `tz` in another zone than UTC. If it has no other
/// local time, that becomes its zone, so that its windows are those days too.
pub fn read_bare_dates_in(tz: Tz, query: &mut QueryString) {
    let is_a_time = |name: &str| ["from", "to", "at"].contains(&name);
    let times = || {
        query
            .pairs()
            .filter(|(name, text)| is_a_time(name) && !["", "now"].contains(text))
    };
    if query.all("tz").any(|given| !given.is_empty())
        || !times().any(|(_, text)| is_bare_date(text))
    {
        return;
    }
    if times().all(|(_, text)| is_bare_date(text)) {
        return query.set("tz", tz.name());
    }
    let bare = times().filter(|(_, text)| is_bare_date(text));
    let instants: Vec<(String, i64)> = bare
        .filter_map(|(name, text)| Some((name.to_owned(), parse_time(text, tz, 0).ok()?)))
        .collect();
    for (name, instant) in instants {
        query.set(&name, &Time(instant).to_string());
    }
}

/// Marks the answer to a query for which `is_closed` holds.
#[derive(Clone)]
pub struct Closed;

/// Whether a query asks for a whole answer, about a range that is absolute and has settled.
pub fn is_closed(query: &QueryString, freshness: &Freshness) -> bool {
    // An aligned range can end later than it says.
    let (Ok(asked), Ok(Partial { partial: false }), Ok(Alignment { align: false })) =
        (query.read::<InRange>(), query.read(), query.read())
    else {
        return false;
    };
    let now = time::now();
    let is_absolute = !is_relative(&asked.end.to)
        && asked
            .start
            .from
            .as_deref()
            .is_none_or(|from| !is_relative(from));
    is_absolute
        && asked
            .at(now)
            .is_ok_and(|range| range.to + time::millis(freshness.cache_closed_after) <= now)
}
