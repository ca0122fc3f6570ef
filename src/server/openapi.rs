//! The OpenAPI document: what the handlers declare, what all routes share, and each configured
//! table.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;
use strum::VariantArray;
use utoipa::OpenApi as _;
use utoipa::openapi::path::{Operation, Parameter, ParameterIn};
use utoipa::openapi::schema::{ArrayBuilder, ObjectBuilder, Type};
use utoipa::openapi::security::{
    ApiKey, ApiKeyValue, Http, HttpAuthScheme, SecurityRequirement, SecurityScheme,
};
use utoipa::openapi::{Content, OpenApi, Ref, RefOr, Required, ResponseBuilder};

use super::routes;
use crate::encode::file::Export;
use crate::engine::select::choice::KEY_PREFIX;
use crate::http::choice::KEYS;
use crate::http::gate::ACCESS_TOKEN;
use crate::http::problem::{MEDIA_TYPE, Problem};
use crate::table::Table;

const TABLE_ROUTES: &str = "/v1/tables/{name}";
const ERRORS: [(&str, &str); 7] = [
    ("400", "Bad input, or a limit passed"),
    ("401", "No valid key"),
    ("403", "The key does not cover this"),
    ("404", "No such table, or no summaries"),
    ("502", "The cluster refused a read"),
    (
        "503",
        "The cluster is unavailable or overloaded, or the service is full; see Retry-After",
    ),
    ("504", "A read or the deadline timed out"),
];
/// (name, description, an example that the demo has).
const PATH_PARAMETERS: [(&str, &str, &str); 3] = [
    ("site", "The site's name.", "HQ"),
    ("id", "The device's UUID, or its name.", "van-1"),
    ("name", "A name from `/v1/tables`.", "readings_by_point_day"),
];

#[derive(utoipa::OpenApi)]
#[openapi(
    info(title = "trendgate"),
    components(schemas(Problem)),
    tags(
        (name = "sites", description = "Buildings and their points"),
        (name = "devices", description = "One vehicle"),
        (name = "fleet", description = "All vehicles"),
        (name = "tables", description = "Any configured table"),
        (name = "service", description = "Health and metrics"),
    )
)]
struct Base;

fn parameters_mut(operation: &mut Operation) -> impl Iterator<Item = &mut Parameter> {
    operation
        .parameters
        .iter_mut()
        .flatten()
        .filter_map(|parameter| {
            if let RefOr::T(parameter) = parameter {
                Some(parameter)
            } else {
                None
            }
        })
}

/// Each configured one of these tables gets routes of its own.
pub fn document(tables: &[Arc<Table>]) -> OpenApi {
    let mut document = Base::openapi();
    let mut guarded = routes::metered().merge(routes::unmetered()).into_openapi();
    for (path, item) in &mut guarded.paths.paths {
        if let Some(operation) = &mut item.get {
            complete(path, operation);
        }
    }
    document.merge(guarded);
    document.merge(routes::open().into_openapi());
    document.info.license = None;
    let components = document.components.get_or_insert_default();
    components.add_security_scheme(
        "bearer",
        SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)),
    );
    components.add_security_scheme(
        ACCESS_TOKEN,
        SecurityScheme::ApiKey(ApiKey::Query(ApiKeyValue::new(ACCESS_TOKEN))),
    );
    let generic: Vec<_> = document
        .paths
        .paths
        .clone()
        .into_iter()
        .filter(|(path, _)| path.starts_with(TABLE_ROUTES))
        .collect();
    for table in tables.iter().filter(|table| table.origin.is_some()) {
        for (path, mut item) in generic.clone() {
            if let Some(operation) = &mut item.get {
                specialise(operation, table, path.ends_with("/rows"));
            }
            document
                .paths
                .paths
                .insert(path.replace("{name}", &table.name), item);
        }
    }
    document
}

/// Adds what the gate gives every route: the name in its path, keys, errors, and files for
/// `format=`.
fn complete(path: &str, operation: &mut Operation) {
    for (name, about, example) in PATH_PARAMETERS {
        if path.contains(&format!("{{{name}}}")) {
            let parameter = Parameter::builder()
                .name(name)
                .parameter_in(ParameterIn::Path)
                .required(Required::True)
                .description(Some(about))
                .schema(Some(ObjectBuilder::new().schema_type(Type::String)))
                .example(Some(Value::from(example)));
            operation
                .parameters
                .get_or_insert_default()
                .insert(0, RefOr::T(parameter.build()));
        }
    }

    let schemes = ["bearer", ACCESS_TOKEN].map(|scheme| SecurityRequirement::new(scheme, [""; 0]));
    operation.security = Some(
        [SecurityRequirement::default()]
            .into_iter()
            .chain(schemes)
            .collect(),
    );
    let has_format = parameters_mut(operation).any(|parameter| parameter.name == "format");
    if let Some(RefOr::T(success)) = operation
        .responses
        .responses
        .get_mut("200")
        .filter(|_| has_format)
    {
        for export in Export::VARIANTS {
            success.content.insert(
                export.media_type().split(';').take(1).collect(),
                Content::default().into(),
            );
        }
    }
    for (status, meaning) in ERRORS {
        let response = ResponseBuilder::new().description(meaning).content(
            MEDIA_TYPE,
            Content::new(Some(Ref::from_schema_name("Problem"))),
        );
        operation
            .responses
            .responses
            .insert(status.to_owned(), response.into());
    }
}

/// Turns a route of any table into that of one table, with its own keys and fields.
fn specialise(operation: &mut Operation, table: &Table, is_rows: bool) {
    let strings = || ObjectBuilder::new().schema_type(Type::String);
    let fields = table
        .fields()
        .map(|(_, column)| column)
        .filter(|column| is_rows || column.kind.is_numeric());
    let (names, typed): (Vec<&str>, Vec<String>) = fields
        .map(|column| {
            (
                column.name.as_str(),
                format!("{} ({})", column.name, column.kind),
            )
        })
        .unzip();
    let mut parameters: Vec<Parameter> = Vec::new();
    for key in &table.keys {
        let parameter = Parameter::builder()
            .name(format!("{KEY_PREFIX}{}", key.name))
            .parameter_in(ParameterIn::Query)
            .required(Required::True);
        parameters.push(
            parameter
                .description(Some(format!("A {}.", key.kind)))
                .schema(Some(ArrayBuilder::new().items(strings())))
                .build(),
        );
    }
    for parameter in parameters_mut(operation)
        .filter(|parameter| parameter.parameter_in == ParameterIn::Query && parameter.name != KEYS)
    {
        if parameter.name == "field" {
            parameter.description = Some(format!("Default: all of {}.", typed.join(", ")));
            parameter.schema = Some(
                ArrayBuilder::new()
                    .items(strings().enum_values(Some(names.clone())))
                    .into(),
            );
        }
        parameters.push(parameter.clone());
    }
    operation.parameters = Some(parameters.into_iter().map(RefOr::T).collect());
    operation.operation_id = operation
        .operation_id
        .take()
        .map(|id| format!("{id}_of_{}", table.name));
    operation.tags = Some(vec![format!("table {}", table.name)]);
}

/// The names of each route's query parameters.
pub fn query_parameters(document: &OpenApi) -> HashMap<String, Vec<String>> {
    let names = |mut operation: Operation| {
        parameters_mut(&mut operation)
            .filter(|parameter| parameter.parameter_in == ParameterIn::Query)
            .map(|parameter| parameter.name.clone())
            .collect()
    };
    document
        .paths
        .paths
        .iter()
        .filter_map(|(path, item)| Some((path.clone(), names(item.get.clone()?))))
        .collect()
}
