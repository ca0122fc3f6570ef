//! Typed parameters. A route declares each one's name, type, default and description once, in a
//! struct. The parser, the OpenAPI document and the check for unknown names all follow from that.

use serde_json::{Value as Json, json};
use utoipa::openapi::path::{Parameter, ParameterBuilder, ParameterIn};
use utoipa::openapi::{ArrayBuilder, ObjectBuilder, Required, Schema, Type};

use super::query_string::QueryString;
use crate::answer::error::{Error, Result};

/// Declares a set of parameters. A handler takes the struct as an argument, and names it in
/// `#[utoipa::path(params(…))]`. A field that is itself such a set adds its own parameters.
///
/// An example is prefilled on the docs page, where it must return data from the demo.
macro_rules! parameters {
    (
        $(#[doc = $set_about:literal])*
        $visibility:vis struct $set:ident {$(
            $(#[doc = $about:literal])*
            $(#[example = $example:literal])?
            $name:ident: $kind:ty $(= $default:literal)?,
        )+}
    ) => {
        $(#[doc = $set_about])*
        $visibility struct $set {
            $(pub $name: $kind,)+
        }

        const _: () = {
            use utoipa::openapi::path::{Parameter, ParameterIn};
            use $crate::answer::error::{Error, Result};
            use $crate::http::parameters::{Declared, Field};
            use $crate::http::query_string::QueryString;

            impl Field for $set {
                fn read(query: &QueryString, _: Declared) -> Result<Self> {
                    Ok(Self {$(
                        $name: Field::read(
                            query,
                            Declared::new(stringify!($name))$(.with_default($default))?,
                        )?,
                    )+})
                }

                fn document(_: Declared) -> Vec<Parameter> {
                    let fields = [$(<$kind>::document(
                        Declared::new(stringify!($name))
                            .with_about(concat!($($about),*))
                            $(.with_default($default))?
                            $(.with_example($example))?
                    )),+];
                    fields.concat()
                }
            }

            impl utoipa::IntoParams for $set {
                fn into_params(_: impl Fn() -> Option<ParameterIn>) -> Vec<Parameter> {
                    Self::document(Declared::default())
                }
            }

            impl<S: Sync> axum::extract::FromRequestParts<S> for $set {
                type Rejection = Error;

                async fn from_request_parts(
                    parts: &mut axum::http::request::Parts,
                    _: &S,
                ) -> Result<Self> {
                    // The gate has parsed it, where there is one.
                    match parts.extensions.get::<std::sync::Arc<QueryString>>() {
                        Some(query) => query.read(),
                        None => QueryString::parse(parts.uri.query().unwrap_or_default()).read(),
                    }
                }
            }
        };
    };
}
pub(crate) use parameters;

impl QueryString {
    pub fn read<Set: Field>(&self) -> Result<Set> {
        Set::read(self, Declared::default())
    }
}

/// What a set says of one of its fields.
#[derive(Clone, Copy, Default)]
pub struct Declared {
    name: &'static str,
    about: &'static str,
    default: Option<&'static str>,
    example: Option<&'static str>,
}

impl Declared {
    pub fn new(field: &'static str) -> Self {
        Self {
            name: field.trim_start_matches("r#"),
            ..Self::default()
        }
    }

    pub fn with_about(self, about: &'static str) -> Self {
        Self {
            about: about.trim(),
            ..self
        }
    }

    pub fn with_default(self, text: &'static str) -> Self {
        Self {
            default: Some(text),
            ..self
        }
    }

    pub fn with_example(self, text: &'static str) -> Self {
        Self {
            example: Some(text),
            ..self
        }
    }

    fn parse<T: Value>(self, text: &str) -> Result<T> {
        T::parse(text).map_err(|why| Error::bad_parameter(self.name, text, why))
    }

    pub fn parameter(self, schema: impl Into<Schema>, example: Option<Json>) -> Vec<Parameter> {
        let parameter = ParameterBuilder::new()
            .name(self.name)
            .parameter_in(ParameterIn::Query)
            .required(Required::False)
            .description(Some(self.about))
            .schema(Some(schema.into()))
            .example(example);
        vec![parameter.build()]
    }
}

/// What one value of a parameter may be.
pub trait Value: Sized {
    const TYPE: Type = Type::String;
    /// What a parameter with no value at all stands for.
    const BARE: Option<&str> = None;

    /// The error is the cause, in words for the caller.
    fn parse(text: &str) -> Result<Self, String>;

    fn schema() -> ObjectBuilder {
        ObjectBuilder::new().schema_type(Self::TYPE)
    }
}

fn as_json<T: Value>(text: &str) -> Json {
    let typed = text.parse().ok().filter(|_| T::TYPE != Type::String);
    typed.unwrap_or_else(|| text.into())
}

/// What a field of a set may be: one value, several, or another set.
pub trait Field: Sized {
    fn read(query: &QueryString, declared: Declared) -> Result<Self>;

    fn document(declared: Declared) -> Vec<Parameter>;
}

impl<T: Value> Field for Option<T> {
    fn read(query: &QueryString, declared: Declared) -> Result<Self> {
        let bare = || query.all(declared.name).next().and(T::BARE);
        let text = query
            .only(declared.name)?
            .or_else(bare)
            .or(declared.default);
        text.map(|text| declared.parse(text)).transpose()
    }

    fn document(declared: Declared) -> Vec<Parameter> {
        let schema = T::schema().default(declared.default.map(as_json::<T>));
        declared.parameter(schema, declared.example.map(as_json::<T>))
    }
}

/// It must be declared with a default.
impl<T: Value> Field for T {
    fn read(query: &QueryString, declared: Declared) -> Result<Self> {
        Option::read(query, declared)?
            .ok_or_else(|| Error::internal(format!("{} has no default", declared.name)))
    }

    fn document(declared: Declared) -> Vec<Parameter> {
        Option::<T>::document(declared)
    }
}

/// A value whose default holds only in some requests. The document has that default in words, since
/// a generated client would send it in all of them.
pub struct Usual<T> {
    pub value: T,
    pub is_given: bool,
}

impl<T: Value> Field for Usual<T> {
    fn read(query: &QueryString, declared: Declared) -> Result<Self> {
        Ok(Self {
            value: T::read(query, declared)?,
            is_given: query.only(declared.name)?.is_some(),
        })
    }

    fn document(mut declared: Declared) -> Vec<Parameter> {
        let default = declared.default.take().unwrap_or_default();
        let mut parameters = T::document(declared);
        parameters[0].description = Some(declared.about.replace("{default}", default));
        parameters
    }
}

/// A parameter that may be repeated.
impl<T: Value> Field for Vec<T> {
    fn read(query: &QueryString, declared: Declared) -> Result<Self> {
        query
            .all(declared.name)
            .map(|text| declared.parse(text))
            .collect()
    }

    fn document(declared: Declared) -> Vec<Parameter> {
        let list = |text: &str| text.split(',').map(as_json::<T>).collect();
        let schema = ArrayBuilder::new()
            .items(T::schema())
            .default(declared.default.map(list));
        declared.parameter(schema, declared.example.map(|text| json!([text])))
    }
}

/// A parameter that may be repeated or comma-separated.
pub struct Commas<T>(pub Vec<T>);

impl<T: Value> Field for Commas<T> {
    fn read(query: &QueryString, declared: Declared) -> Result<Self> {
        let items = query.all(declared.name).flat_map(|list| list.split(','));
        let mut items: Vec<&str> = items.filter(|item| !item.is_empty()).collect();
        if let (true, Some(default)) = (items.is_empty(), declared.default) {
            items.extend(default.split(','));
        }
        let values = items.into_iter().map(|text| declared.parse(text));
        values.collect::<Result<_>>().map(Self)
    }

    fn document(declared: Declared) -> Vec<Parameter> {
        Vec::<T>::document(declared)
    }
}
