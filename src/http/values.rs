//! The kinds of value that several routes' parameters have.

use std::str::FromStr;

use strum::VariantNames;
use utoipa::openapi::{ObjectBuilder, Type};

use super::parameters::Value;
use crate::engine::plan::Sources;
use crate::meter::kind::MeterKind;
use crate::time::Order;
use crate::time::period::Period;
use crate::time::text::{parse_duration, parse_step, parse_zone};
use crate::time::zone::Tz;

/// Lets parameters be the variants of these enums, in any letter case.
macro_rules! words {
    ($($kind:ty),+) => {$(
        impl $crate::http::parameters::Value for $kind {
            fn parse(text: &str) -> std::result::Result<Self, String> {
                $crate::http::values::one_of(text)
            }

            fn schema() -> utoipa::openapi::ObjectBuilder {
                let words = <Self as strum::VariantNames>::VARIANTS.iter().copied();
                $crate::http::values::schema_of_words(words)
            }
        }
    )+};
}
pub(crate) use words;

words!(MeterKind, Order, Sources);

pub fn one_of<T: FromStr + VariantNames>(text: &str) -> Result<T, String> {
    let word = text.trim().to_ascii_lowercase();
    word.parse()
        .map_err(|_| format!("use one of {}", T::VARIANTS.join(", ")))
}

pub fn schema_of_words(words: impl IntoIterator<Item = &'static str>) -> ObjectBuilder {
    String::schema().enum_values(Some(words))
}

impl Value for String {
    fn parse(text: &str) -> Result<Self, String> {
        Ok(text.to_owned())
    }
}

impl Value for bool {
    const TYPE: Type = Type::Boolean;
    const BARE: Option<&str> = Some("true");

    fn parse(text: &str) -> Result<Self, String> {
        match text.to_lowercase().as_str() {
            "true" | "1" => Ok(true),
            "false" | "0" => Ok(false),
            _ => Err("use true or false".to_owned()),
        }
    }
}

/// A count.
impl Value for usize {
    const TYPE: Type = Type::Integer;

    fn parse(text: &str) -> Result<Self, String> {
        let count = text.parse().ok().filter(|&count| count > 0);
        count.ok_or_else(|| "use a whole number from 1 up".to_owned())
    }

    fn schema() -> ObjectBuilder {
        ObjectBuilder::new()
            .schema_type(Self::TYPE)
            .minimum(Some(1))
    }
}

/// A code.
impl Value for i64 {
    const TYPE: Type = Type::Number;

    fn parse(text: &str) -> Result<Self, String> {
        text.trim()
            .parse()
            .map_err(|_| "use a whole number".to_owned())
    }
}

impl Value for Tz {
    fn parse(text: &str) -> Result<Self, String> {
        parse_zone(text)
    }
}

/// A duration.
#[derive(Clone, Copy)]
pub struct Millis(pub i64);

impl Value for Millis {
    fn parse(text: &str) -> Result<Self, String> {
        parse_duration(text).map(Self)
    }
}

/// The length of a window.
pub struct Step {
    /// As it was given.
    pub text: String,
    /// `None` is `all`, which makes the range one window.
    pub period: Option<Period>,
}

impl Value for Step {
    fn parse(text: &str) -> Result<Self, String> {
        let period = (text != "all").then(|| parse_step(text)).transpose();
        Ok(Self {
            text: text.to_owned(),
            period: period.map_err(|why| why + "; or use all")?,
        })
    }
}
