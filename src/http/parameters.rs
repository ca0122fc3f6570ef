//! Every query parameter, declared once for the parser, the OpenAPI document and the check for
//! unknown ones.

use Kind::{Count, Flag, Number, OneOf, Prefixed, Repeated, Text};
use serde_json::{Value, json};
use strum::{EnumString, VariantArray, VariantNames};
use utoipa::openapi::path::{self, ParameterBuilder, ParameterIn};
use utoipa::openapi::schema::{ArrayBuilder, ObjectBuilder, Schema, Type};
use utoipa::openapi::{RefOr, Required};

use crate::baseline::findings::HourlyValue;
use crate::encode::file::Export;
use crate::engine::plan::Sources;
use crate::engine::select::choice::{KEY_PREFIX, LABEL_PREFIX};
use crate::fleet::days::ranking::Measure;
use crate::meter::kind::{Gaps, MeterKind};
use crate::series::aggregates::question::Combine;
use crate::series::windows::reduction::Fill;
use crate::time::Order;
use crate::time::cycle::Cycle;

#[derive(Clone, Copy)]
pub enum Kind {
    Text,
    Flag,
    Count,
    Number,
    /// One of these words, which are the variants of an enum.
    OneOf(fn() -> Vec<&'static str>),
    Repeated(&'static Kind),
    /// Free parameters that start with this, such as `key.COLUMN`.
    Prefixed(&'static str),
}

#[derive(Clone, Copy)]
pub struct Parameter {
    pub name: &'static str,
    pub kind: Kind,
    about: &'static str,
    /// Prefilled on the docs page, where it must return data from the demo.
    example: Option<&'static str>,
}

const fn parameter(name: &'static str, kind: Kind, about: &'static str) -> Parameter {
    Parameter {
        name,
        kind,
        about,
        example: None,
    }
}

/// How a file writes its times.
#[derive(Clone, Copy, Default, PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Times {
    #[default]
    Utc,
    Local,
}

fn variants<T: VariantNames>() -> Vec<&'static str> {
    T::VARIANTS.to_vec()
}

fn formats() -> Vec<&'static str> {
    let exports = Export::VARIANTS.iter().map(|export| export.name());
    ["json"].into_iter().chain(exports).collect()
}

pub const FROM: Parameter = parameter(
    "from",
    Text,
    "Start of the range, included: RFC 3339, a date or local time in `tz`, epoch milliseconds, \
     `now-6h`, `now/d` or `now/w+1w`. Default: 24 h before `to`; for raw rows, a tail of the newest.",
)
.example("now-3d");
pub const TO: Parameter = parameter("to", Text, "End of the range, left out. Default: `now`.");
pub const TZ: Parameter = parameter(
    "tz",
    Text,
    "IANA zone for times without an offset, and for calendar windows. Default: `UTC`.",
);
pub const POINT: Parameter =
    parameter("point", Repeated(&Text), "A point's name.").example("L3-Z04.CO2");
pub const MATCH: Parameter = parameter(
    "match",
    Repeated(&Text),
    "A glob over the site's points, with `*` and `?`, such as `*.KWH`.",
);
pub const FIELD: Parameter = parameter(
    "field",
    Repeated(&Text),
    "A column, or one bit of it such as `io_flags.3`. Default: all.",
);
/// The same, for a route on which all of a device's fields would be a poor first request.
pub const FIELD_WITH_EXAMPLE: Parameter = FIELD.example("speed");
pub const KEYS: Parameter = parameter(
    "keys",
    Prefixed(KEY_PREFIX),
    "`key.COLUMN=value` for each of the table's keys; repeat one for more series.",
);
pub const QUALITY: Parameter = parameter(
    "quality",
    Repeated(&Number),
    "Keep only readings with this quality code.",
);
pub const EXCEPT_QUALITY: Parameter = parameter(
    "except_quality",
    Repeated(&Number),
    "Keep only readings with another quality code than this.",
);
pub const ORDER: Parameter = parameter(
    "order",
    OneOf(variants::<Order>),
    "Default: `desc`, newest first.",
);
pub const LIMIT: Parameter = parameter(
    "limit",
    Count,
    "Rows in the page. Default: 1,000; none for an export.",
)
.example("10");
pub const CURSOR: Parameter = parameter(
    "cursor",
    Text,
    "The `next_cursor` of the same request's page before.",
);
pub const FORMAT: Parameter = parameter("format", OneOf(formats), "Any but `json` streams a file.");
pub const EXPLAIN: Parameter = parameter(
    "explain",
    Flag,
    "Return `plan` in place of the data, and read no raw rows.",
);
pub const PARTIAL: Parameter = parameter(
    "partial",
    Flag,
    "List what could not be read under `missing`, instead of failing.",
);
pub const WIDTH: Parameter = parameter(
    "width",
    Count,
    "The chart's width in pixels. Default: 1,000.",
)
.example("100");
pub const GAP: Parameter = parameter(
    "gap",
    Text,
    "Break the line at a longer pause, or `none`. Default: 90 minutes or two columns.",
);
pub const EDGES: Parameter = parameter(
    "edges",
    Flag,
    "Add the nearest reading within a day on each side.",
);
pub const SOURCE: Parameter = parameter(
    "source",
    OneOf(variants::<Sources>),
    "`raw` leaves rollups unused.",
);
pub const STEP: Parameter = parameter(
    "step",
    Text,
    "`30s`, `5m`, `1h`, `1d`, `1w`, `1mo`, `1y`, a multiple, or `all`. Default: `1h`.",
)
.example("1d");
pub const AGG: Parameter = parameter(
    "agg",
    Repeated(&Text),
    "Repeated or comma-separated: `count`, `sum`, `mean`, `min`, `max`, `first`, `last`, `stddev`, \
     `time_mean`, `increase`, `rate`, `median`, a percentile such as `p95`, `coverage`, \
     `hours_above:X`, `hours_below:X`, `degree_days_above:X`, `degree_days_below:X`, `starts` or \
     `longest_flat_h`. Default: `count,mean,min,max`.",
);
pub const FILL: Parameter = parameter(
    "fill",
    OneOf(variants::<Fill>),
    "`previous` repeats mean, min, max, first and last into empty windows.",
);
pub const METER: Parameter = parameter(
    "meter",
    OneOf(variants::<MeterKind>),
    "How `increase` and `rate` read the series. Default: the catalog's `kind`, or `cumulative`.",
);
pub const GAPS: Parameter = parameter(
    "gaps",
    OneOf(variants::<Gaps>),
    "`spread` shares a meter step among the windows that it crosses. Default: `end`, the window in \
     which it ends.",
);
pub const STALE_AFTER: Parameter = parameter(
    "stale_after",
    Text,
    "Add `stale`, true for what is older than this.",
)
.example("15m");
pub const AT: Parameter = parameter("at", Text, "Answer from the readings, as of this time.");
pub const WITHIN: Parameter = parameter("within", Text, "How far back to look. Default: `1d`.");
pub const STOP: Parameter = parameter(
    "stop",
    Text,
    "How long a vehicle must stand to end a trip. Default: `5m`, or `fleet.stop`.",
);
pub const TOLERANCE: Parameter = parameter(
    "tolerance",
    Number,
    "How far, in metres, the line may stray from a fix. Default: 10.",
);
pub const DEVICE: Parameter = parameter(
    "device",
    Repeated(&Text),
    "Only this device, by its id or its name.",
);
pub const BY: Parameter = parameter(
    "by",
    OneOf(variants::<Measure>),
    "Metres, a share, percent of a tank, seconds, or a count. Default: `distance`.",
);
pub const LABELS: Parameter = parameter(
    "labels",
    Prefixed(LABEL_PREFIX),
    "`label.KEY=value` keeps the series with that label in the catalog. A repeated key means any \
     of its values.",
);
pub const SITE: Parameter = parameter(
    "site",
    Repeated(&Text),
    "A site's name, or a glob such as `*`.",
)
.example("HQ");
pub const TIMES: Parameter = parameter(
    "times",
    OneOf(variants::<Times>),
    "`local` writes the times of a CSV or NDJSON file in `tz`, with their offset.",
);
pub const HOLD: Parameter = parameter(
    "hold",
    Text,
    "How long a reading holds, at most. Default: the catalog's `hold`, or `--max-hold`.",
);
pub const OF: Parameter = parameter(
    "of",
    Text,
    "First reduce to a statistic and a step, such as `rate:15m`. Those values are then the \
     readings.",
);
pub const DURING: Parameter = parameter(
    "during",
    Repeated(&Text),
    "Count only these local times, such as `mon-fri 08:00-18:00`, `sat,sun` or `22:00-06:00`.",
);
pub const EXCEPT: Parameter = parameter(
    "except",
    Repeated(&Text),
    "Leave out these local times, spelled as for `during`.",
);
pub const FOLD: Parameter = parameter(
    "fold",
    OneOf(variants::<Cycle>),
    "Pool the windows by their place in the local day or week. `slots` replaces `ts`.",
);
pub const COMBINE: Parameter = parameter(
    "combine",
    OneOf(variants::<Combine>),
    "Combine the series' statistics into one series, or one for each value of `by`.",
);
pub const BY_LABEL: Parameter = parameter(
    "by",
    Text,
    "With `combine`: a label, `site`, a table's key, or `field`.",
);
pub const TOP: Parameter = parameter(
    "top",
    Count,
    "With `step=all`: only this many series, with the highest first statistic.",
);
pub const BOTTOM: Parameter = parameter(
    "bottom",
    Count,
    "With `step=all`: only this many series, with the lowest first statistic.",
);
pub const PERIOD: Parameter = parameter(
    "step",
    Text,
    "`1d`, `1w`, `1mo`, `1y`, a multiple, or `all`. Default: `1d`.",
);
pub const DRIVER: Parameter = parameter(
    "driver",
    Repeated(&Text),
    "What helps to explain the values, such as the outdoor temperature: a point of the same site, \
     a field of the same series, or another line of the table as `key/key:field`.",
);
pub const HOURLY_AGG: Parameter = parameter(
    "agg",
    OneOf(variants::<HourlyValue>),
    "An hour's value. Default: `mean`.",
);
pub const ZONE: Parameter = parameter("zone", Repeated(&Text), "Only visits to this geofence.");
pub const ACCESS_TOKEN: Parameter = parameter(
    "access_token",
    Text,
    "The API key, where no header can be sent.",
);

impl Kind {
    pub fn words(self) -> Vec<&'static str> {
        match self {
            OneOf(words) => words(),
            Repeated(item) => item.words(),
            _ => Vec::new(),
        }
    }

    fn schema(self) -> Schema {
        let of = |kind: Type| ObjectBuilder::new().schema_type(kind);
        match self {
            Text => of(Type::String).into(),
            Flag => of(Type::Boolean).into(),
            Count => of(Type::Integer).minimum(Some(1)).into(),
            Number => of(Type::Number).into(),
            OneOf(words) => of(Type::String).enum_values(Some(words())).into(),
            Repeated(item) => ArrayBuilder::new().items(RefOr::T(item.schema())).into(),
            Prefixed(_) => of(Type::Object)
                .additional_properties(Some(of(Type::String)))
                .into(),
        }
    }
}

impl Parameter {
    const fn example(self, example: &'static str) -> Self {
        Self {
            example: Some(example),
            ..self
        }
    }

    pub fn documented(self) -> path::Parameter {
        let example = match self.kind {
            Prefixed(KEY_PREFIX) => Some(json!({"key.site": "HQ", "key.point_id": "L3-Z04.CO2"})),
            // Without one, "Try it out" would send members that it makes up.
            Prefixed(_) => Some(json!({})),
            Repeated(_) => self.example.map(|example| json!([example])),
            Count => self
                .example
                .and_then(|example| example.parse::<Value>().ok()),
            _ => self.example.map(Value::from),
        };
        let parameter = ParameterBuilder::new()
            .name(self.name)
            .parameter_in(ParameterIn::Query)
            .required(Required::False);
        parameter
            .description(Some(self.about))
            .schema(Some(self.kind.schema()))
            .example(example)
            .build()
    }
}

/// Names a set of parameters for `#[utoipa::path(params(…))]`.
macro_rules! parameter_set {
    ($visibility:vis $set:ident = $($parameter:ident),+) => {
        $visibility enum $set {}

        impl utoipa::IntoParams for $set {
            fn into_params(
                _: impl Fn() -> Option<utoipa::openapi::path::ParameterIn>,
            ) -> Vec<utoipa::openapi::path::Parameter> {
                vec![$($crate::http::parameters::$parameter.documented()),+]
            }
        }
    };
}
pub(crate) use parameter_set;

// These are the sets that several route files share. Any other stands beside its route.
parameter_set!(pub OfSite = POINT, MATCH, LABELS, QUALITY, EXCEPT_QUALITY);
parameter_set!(pub OfDevice = FIELD);
parameter_set!(pub OfTable = KEYS, FIELD, QUALITY, EXCEPT_QUALITY);
parameter_set!(pub InRange = FROM, TO, TZ);
parameter_set!(pub ForLatest = POINT, MATCH, LABELS, STALE_AFTER);
parameter_set!(pub OfFleet = DEVICE, LABELS);
parameter_set!(pub AsFile = FORMAT, TIMES);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::windows::statistic::NAMED;

    #[test]
    fn agg_describes_every_statistic() {
        for (name, _) in NAMED {
            assert!(AGG.about.contains(&format!("`{name}`")), "{name}");
        }
    }
}
