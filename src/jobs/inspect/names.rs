//! What a column's name suggests. A name breaks ties and raises doubts; only the sample proves
//! anything.

use crate::import::words::words;
use crate::time::period::Period;

const PERIODS: [(&str, &[&str]); 7] = [
    ("1m", &["minute"]),
    ("1h", &["hour", "hourly", "hr", "hh", "yyyymmddhh"]),
    ("1d", &["day", "daily", "date", "dd", "ymd", "yyyymmdd"]),
    ("1w", &["week", "weekly", "wk"]),
    ("1mo", &["month", "monthly", "mon", "yyyymm"]),
    ("3mo", &["quarter"]),
    ("1y", &["year", "yearly", "yr", "yyyy"]),
];
const TIME_WORDS: [&str; 6] = ["bucket", "period", "time", "ts", "epoch", "window"];
const SHARD_WORDS: [&str; 9] = [
    "shard",
    "salt",
    "slot",
    "stripe",
    "bucket",
    "split",
    "lane",
    "part",
    "partition",
];

fn has_any(name: &str, wanted: &[&str]) -> bool {
    words(name)
        .iter()
        .any(|word| wanted.contains(&word.as_str()))
}

/// The finest period that the name mentions.
pub fn period(name: &str) -> Option<Period> {
    PERIODS
        .into_iter()
        .find(|(_, names)| has_any(name, names))
        .and_then(|(period, _)| period.parse().ok())
}

pub fn suggests_time(name: &str) -> bool {
    period(name).is_some() || has_any(name, &TIME_WORDS)
}

pub fn suggests_shard(name: &str) -> bool {
    has_any(name, &SHARD_WORDS)
}

pub fn suggests_bucket(name: &str) -> bool {
    period(name).is_some() || has_any(name, &["bucket", "period", "window", "partition"])
}

pub fn suggests_instant(name: &str) -> bool {
    has_any(
        name,
        &[
            "t",
            "ts",
            "time",
            "timestamp",
            "at",
            "created",
            "epoch",
            "millis",
        ],
    ) && !suggests_bucket(name)
}

/// Whether it says what a row measures.
pub fn suggests_metric(name: &str) -> bool {
    has_any(
        name,
        &[
            "metric",
            "measurement",
            "measure",
            "parameter",
            "param",
            "variable",
            "quantity",
            "sensor",
            "channel",
            "signal",
            "point",
            "register",
            "property",
            "attribute",
            "attr",
            "datapoint",
        ],
    )
}

/// Whether it only tells rows of one time apart.
pub fn suggests_sequence(name: &str) -> bool {
    has_any(
        name,
        &[
            "seq", "seqno", "sequence", "n", "offset", "counter", "nonce", "ordinal", "revision",
            "version", "nanos", "micros",
        ],
    )
}

/// Whether digits in it are a label rather than an amount.
pub fn suggests_code(name: &str) -> bool {
    has_any(
        name,
        &[
            "id", "code", "serial", "version", "firmware", "zip", "phone", "imei", "name",
        ],
    )
}

/// The name without its words for a type: `dbl_v` and `long_v` both give `v`.
pub fn stem(name: &str) -> String {
    const TYPES: [&str; 22] = [
        "long", "int", "integer", "bigint", "dbl", "double", "float", "real", "decimal", "num",
        "number", "numeric", "bool", "boolean", "str", "string", "text", "i", "l", "d", "f", "b",
    ];
    let mut words = words(name);
    words.retain(|word| !TYPES.contains(&word.as_str()));
    words.join("_")
}

/// Whether the whole name says that it names a series, as `sensor_status` does not.
pub fn suggests_series(name: &str) -> bool {
    let mut words = words(name);
    words.retain(|word| !["name", "type", "id", "key"].contains(&word.as_str()));
    matches!(&words[..], [only] if suggests_metric(only))
}
