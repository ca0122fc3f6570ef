//! The parameters that say how a question is answered, and in what form.

use strum::{EnumString, VariantArray, VariantNames};
use utoipa::openapi::ObjectBuilder;

use super::parameters::{Value, parameters};
use super::values::{schema_of_words, words};
use crate::encode::file::Export;
use crate::engine::plan::Sources;

parameters! {
    pub struct Explain {
        /// Return `plan` in place of the data, and read no raw rows.
        explain: bool = "false",
    }
}

parameters! {
    pub struct Partial {
        /// List what could not be read under `missing`, instead of failing.
        partial: bool = "false",
    }
}

parameters! {
    pub struct FromSource {
        /// `raw` leaves rollups and sealed days unused.
        source: Sources = "auto",
    }
}

parameters! {
    pub struct InFormat {
        /// Any but `json` streams a file, in place of the answer that is described here.
        format: Format = "json",
    }
}

parameters! {
    pub struct WithTimes {
        /// `local` writes the times of a CSV or NDJSON file in `tz`, with their offset.
        times: Times = "utc",
/// Round the fractions of a CSV file to this many significant digits, from 1 to 17. Default: every digit.
digits: Option<usize>,
    }
}

parameters! {
    pub struct InUnit {
        /// Convert every series into this unit, such as `kWh` or `°F`.
        unit: Option<String>,
    }
}

/// `None` is JSON.
pub struct Format(pub Option<Export>);

fn format_names() -> Vec<&'static str> {
    let exports = Export::VARIANTS.iter().map(|export| export.name());
    ["json"].into_iter().chain(exports).collect()
}

impl Value for Format {
    fn parse(text: &str) -> Result<Self, String> {
        match text.trim().to_ascii_lowercase().as_str() {
            "json" => Ok(Self(None)),
            name => name
                .parse()
                .map(|export| Self(Some(export)))
                .map_err(|_| format!("use one of {}", format_names().join(", "))),
        }
    }

    fn schema() -> ObjectBuilder {
        schema_of_words(format_names())
    }
}

#[derive(Clone, Copy, PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Times {
    Utc,
    Local,
}

words!(Times);
