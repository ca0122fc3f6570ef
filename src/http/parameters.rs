//! Every query parameter, declared once for the parser, the OpenAPI document and the check for unknown ones.

use serde_json::{Value, json};
use utoipa::openapi::path::{Parameter, ParameterBuilder, ParameterIn};
use utoipa::openapi::schema::{ArrayBuilder, ObjectBuilder, Schema, Type};
use utoipa::openapi::{RefOr, Required};

use crate::engine::Measure;
use crate::model::query::Statistic;

#[derive(Clone, Copy)]
pub enum Kind {
    Text,
    Flag,
    Count,
    Number,
    OneOf(&'static [&'static str]),
    Repeated(&'static Kind),
    /// Free `key.COLUMN` parameters.
    Keys,
}

#[derive(Clone, Copy)]
pub struct Param {
    pub name: &'static str,
    pub kind: Kind,
    about: &'static str,
    /// Prefilled on the docs page, where it must return data from the demo.
    example: Option<&'static str>,
}

const fn param(name: &'static str, kind: Kind, about: &'static str) -> Param {
    Param { name, kind, about, example: None }
}

use Kind::{Count, Flag, Keys, Number, OneOf, Repeated, Text};

pub const KEY_PREFIX: &str = "key.";

pub const FROM: Param = param(
    "from",
    Text,
    "Start of the range, included: RFC 3339, a date or local time in `tz`, epoch milliseconds, `now-6h` or `now/d`. \
     Default: 24 h before `to`; for raw rows, a tail of the newest.",
)
.example("now-3d");
pub const TO: Param = param("to", Text, "End of the range, left out. Default: `now`.");
pub const TZ: Param =
    param("tz", Text, "IANA zone for times without an offset, and for calendar windows. Default: `UTC`.");
pub const POINT: Param = param("point", Repeated(&Text), "A point's name.").example("L3-Z04.CO2");
pub const MATCH: Param =
    param("match", Repeated(&Text), "A glob over the site's points, with `*` and `?`, such as `*.KWH`.");
pub const FIELD: Param =
    param("field", Repeated(&Text), "A column, or one bit of it such as `io_flags.3`. Default: all.");
pub const KEYS: Param =
    param("keys", Keys, "`key.COLUMN=value` for each of the table's keys; repeat one for more series.");
pub const QUALITY: Param = param("quality", Repeated(&Number), "Keep only readings with this quality code.");
pub const ORDER: Param = param("order", OneOf(&["desc", "asc"]), "Default: `desc`, newest first.");
pub const LIMIT: Param = param("limit", Count, "Rows in the page. Default: 1,000; none for an export.").example("10");
pub const CURSOR: Param = param("cursor", Text, "The `next_cursor` of the same request's page before.");
pub const FORMAT: Param =
    param("format", OneOf(&["json", "csv", "ndjson", "parquet"]), "Any but `json` streams a file.");
pub const EXPLAIN: Param = param("explain", Flag, "Return `plan` in place of the data, and read no raw rows.");
pub const PARTIAL: Param = param("partial", Flag, "List what could not be read under `missing`, instead of failing.");
pub const WIDTH: Param = param("width", Count, "The chart's width in pixels. Default: 1,000.").example("100");
pub const GAP: Param =
    param("gap", Text, "Break the line at a longer pause, or `none`. Default: 90 minutes or two columns.");
pub const EDGES: Param = param("edges", Flag, "Add the nearest reading within a day on each side.");
pub const SOURCE: Param = param("source", OneOf(&["auto", "raw"]), "`raw` leaves rollups unused.");
pub const STEP: Param =
    param("step", Text, "`30s`, `5m`, `1h`, `1d`, `1w`, `1mo`, `1y`, a multiple, or `all`. Default: `1h`.")
        .example("1d");
pub const AGG: Param =
    param("agg", Repeated(&OneOf(&Statistic::NAMES)), "Repeated or comma-separated. Default: `count,mean,min,max`.");
pub const FILL: Param = param(
    "fill",
    OneOf(&["none", "previous"]),
    "`previous` repeats mean, min, max, first and last into empty windows.",
);
pub const STALE_AFTER: Param =
    param("stale_after", Text, "Add `stale`, true for what is older than this.").example("15m");
pub const AT: Param = param("at", Text, "Answer from the readings, as of this time.");
pub const WITHIN: Param = param("within", Text, "How far back to look. Default: `1d`.");
pub const STOP: Param = param("stop", Text, "The longest pause within a trip. Default: `5m`, or `fleet.stop`.");
pub const TOLERANCE: Param =
    param("tolerance", Number, "How far, in metres, the line may stray from a fix. Default: 10.");
pub const DEVICE: Param = param("device", Repeated(&Text), "Only this device.");
pub const BY: Param = param(
    "by",
    OneOf(&Measure::NAMES),
    "Metres, a share, percent of a tank, seconds, or a count. Default: `distance`.",
);
pub const ACCESS_TOKEN: Param = param("access_token", Text, "The API key, where no header can be sent.");

impl Kind {
    fn schema(self) -> Schema {
        let of = |kind: Type| ObjectBuilder::new().schema_type(kind);
        match self {
            Text => of(Type::String).into(),
            Flag => of(Type::Boolean).into(),
            Count => of(Type::Integer).minimum(Some(1)).into(),
            Number => of(Type::Number).into(),
            OneOf(choices) => of(Type::String).enum_values(Some(choices.iter().copied())).into(),
            Repeated(item) => ArrayBuilder::new().items(RefOr::T(item.schema())).into(),
            Keys => of(Type::Object).additional_properties(Some(of(Type::String))).into(),
        }
    }
}

impl Param {
    const fn example(self, example: &'static str) -> Self {
        Self { example: Some(example), ..self }
    }

    pub fn documented(self) -> Parameter {
        let example = match self.kind {
            Keys => Some(json!({"key.site": "HQ", "key.point_id": "L3-Z04.CO2"})),
            Repeated(_) => self.example.map(|example| json!([example])),
            Count => self.example.and_then(|example| example.parse::<Value>().ok()),
            _ => self.example.map(Value::from),
        };
        let parameter =
            ParameterBuilder::new().name(self.name).parameter_in(ParameterIn::Query).required(Required::False);
        parameter.description(Some(self.about)).schema(Some(self.kind.schema())).example(example).build()
    }
}

/// Names a set of parameters for `#[utoipa::path(params(…))]`.
macro_rules! parameter_sets {
    ($($set:ident = $($param:ident),+;)+) => {$(
        pub enum $set {}

        impl utoipa::IntoParams for $set {
            fn into_params(_: impl Fn() -> Option<ParameterIn>) -> Vec<Parameter> {
                vec![$($param.documented()),+]
            }
        }
    )+};
}

parameter_sets! {
    OfSite = POINT, MATCH, QUALITY;
    OfDevice = FIELD;
    OfTable = KEYS, FIELD, QUALITY;
    InRange = FROM, TO, TZ;
    ForRows = ORDER, LIMIT, CURSOR, FORMAT, EXPLAIN, PARTIAL;
    ForTrend = WIDTH, GAP, EDGES, SOURCE, EXPLAIN, PARTIAL;
    ForAggregates = STEP, AGG, FILL, SOURCE, FORMAT, EXPLAIN, PARTIAL;
    ForLatest = POINT, MATCH, STALE_AFTER;
    AsOf = AT, WITHIN, TZ, PARTIAL;
    ForTrips = STOP;
    ForTrack = STOP, TOLERANCE;
    ForPositions = DEVICE, WITHIN, STALE_AFTER;
    ForRanking = BY;
}
