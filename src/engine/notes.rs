//! What reads say of the rows that they found, or did not find.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::answer::notes::{Caveat, Note};
use crate::catalog::PointKind;
use crate::catalog::series::Series;
use crate::meter::notes::IS_NO_METER;
use crate::time::TimeRange;
use crate::time::rfc3339::Time;

pub const OTHER_LAYOUT: Caveat = Caveat::new("other_layout", |names| {
    format!(
        "Rollups of {names} were made under another config of the table, and the raw rows have \
         expired, so they may lack readings."
    )
});

pub const OF_ANY_QUALITY: Caveat = Caveat::new("of_any_quality", |names| {
    format!(
        "Rollups of {names} took readings of any quality, and the raw rows have expired, so any bad ones still count."
    )
});

pub const SEARCH_WAS_CUT: Caveat = Caveat::new("search_was_cut", |names| {
    format!(
        "--max-partitions cut short the search for readings of {names} outside the range, so the \
         first or last window may lack a step. Ask for fewer series."
    )
});

pub const ROLLUPS_ARE_GONE: Note = Note::fixed(
    "rollups_are_gone",
    "The rollup table has been dropped, so this answer is from raw rows alone, and lacks any that \
     have expired. `trendgate rollup` makes the table anew.",
);

pub const ARCHIVE_IS_UNLISTED: Note = Note::fixed(
    "archive_is_unlisted",
    "The archive's series could not be listed, so this answer may lack some whose rows have all expired.",
);

pub const NO_POINT_MATCHES: Note = Note::fixed(
    "no_point_matches",
    "No point of this site matches; its /latest lists them.",
);

pub const NO_DEVICE_DATA: Note = Note::fixed(
    "no_device_data",
    "This device has no data in this range. Check its name or id: /v1/devices lists the known \
     ones.",
);

/// Rollups show that raw rows of a range have expired.
pub fn expired(range: TimeRange) -> Note {
    Note::of_range("expired", range, |from, to| {
        format!(
            "Raw rows between {from} and {to} have expired, and this answer lacks them. Rollups \
             still hold them, and serve whole UTC hours when neither quality= nor source=raw is \
             given."
        )
    })
}

/// The same, for an answer that rollups cannot give.
pub fn rows_expired(range: TimeRange) -> Note {
    Note::of_range("rows_expired", range, |from, to| {
        format!("Raw rows between {from} and {to} have expired, and this answer lacks them.")
    })
}

pub fn cut_by_retention(oldest: i64) -> Note {
    let oldest = Time(oldest);
    let words = format!("Raw rows before {oldest} are left out, by the service's --retention.");
    Note::new("retention", words)
}

/// For the series that are being read as meters, though the catalog says that they are none.
pub fn gauges_read_as_meters(series: &[Arc<Series>]) -> impl Iterator<Item = Note> {
    let is_gauge = |series: &&Arc<Series>| {
        let kind = series.description.as_ref().and_then(|known| known.kind);
        matches!(kind, Some(PointKind::Gauge | PointKind::State))
    };
    series
        .iter()
        .filter(is_gauge)
        .map(|series| IS_NO_METER.about(&series.name))
}

pub fn mostly_bad(codes: &BTreeSet<i64>) -> Note {
    let codes = Vec::from_iter(codes.iter().take(10));
    let words = format!(
        "Most readings are left out for their quality codes, {codes:?}. If those are good, add them to the table's good_quality, or to --good-quality for the built-in table."
    );
    Note::new("mostly_bad", words)
}

pub const MATCHES_NOTHING: Caveat = Caveat::new("matches_nothing", |names| {
    format!("No series matches {names}, so the answer is of the rest.")
});
