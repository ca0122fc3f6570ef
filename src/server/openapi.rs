//! The OpenAPI document: what the handlers declare, what all routes share, and each configured
//! table.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;
use utoipa::OpenApi as _;
use utoipa::openapi::path::{Operation, Parameter, ParameterIn};
use utoipa::openapi::request_body::RequestBodyBuilder;
use utoipa::openapi::schema::{ArrayBuilder, ObjectBuilder, Type};
use utoipa::openapi::security::{
    ApiKey, ApiKeyValue, Http, HttpAuthScheme, SecurityRequirement, SecurityScheme,
};
use utoipa::openapi::{Content, OpenApi, Ref, RefOr, Required, Response, ResponseBuilder};

use super::routes;
use crate::engine::select::choice::KEY_PREFIX;
use crate::http::choice::KEYS;
use crate::http::form;
use crate::http::problem::{MEDIA_TYPE, Problem};
use crate::http::query_string::ACCESS_TOKEN;
use crate::table::Table;

const TABLE_ROUTES: &str = "/v1/tables/{name}";
const ERRORS: [(&str, &str); 8] = [
    ("400", "Bad input, or a limit passed"),
    ("401", "No valid key or token"),
    ("403", "The key does not cover this"),
    ("404", "No such table, or no summaries"),
    (
        "429",
        "The key or token has reached a limit of its own; see Retry-After",
    ),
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
        (name = "forms", description = "Every read as a POST"),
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
                specialise(
                    operation,
                    table,
                    path.rsplit('/').next().unwrap_or_default(),
                );
            }
            document
                .paths
                .paths
                .insert(path.replace("{name}", &table.name), item);
        }
    }
    for (_, item) in document
        .paths
        .paths
        .iter_mut()
        .filter(|(path, _)| path.starts_with("/v1/"))
    {
        item.post = item.get.as_ref().map(as_post);
    }
    document
}

/// Adds what the gate gives every route: the name in its path, keys and errors.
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
    // A file's media type is left out of the answers, or a generated client could not type the JSON.
    if operation
        .responses
        .responses
        .get("200")
        .is_some_and(is_json)
    {
        let unchanged =
            ResponseBuilder::new().description("It still has the ETag of If-None-Match");
        operation
            .responses
            .responses
            .insert("304".to_owned(), unchanged.into());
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

fn is_json(response: &RefOr<Response>) -> bool {
    matches!(response, RefOr::T(response) if response.content.keys().any(|media_type| media_type.ends_with("json")))
}

/// The same operation, with its query as a form.
fn as_post(get: &Operation) -> Operation {
    let mut post = get.clone();
    let (mut form, mut others) = (ObjectBuilder::new(), Vec::new());
    for parameter in parameters_mut(&mut post) {
        match parameter
            .schema
            .clone()
            .filter(|_| parameter.parameter_in == ParameterIn::Query)
        {
            Some(schema) => form = form.property(&parameter.name, schema),
            None => others.push(RefOr::T(parameter.clone())),
        }
    }
    post.parameters = Some(others);
    post.request_body = Some(
        RequestBodyBuilder::new()
            .content(form::MEDIA_TYPE, Content::new(Some(form)))
            .build()
            .into(),
    );
    post.operation_id = get.operation_id.as_ref().map(|id| format!("{id}_by_form"));
    post.description =
        Some("The same as GET, for a list of names that is too long for a URL.".to_owned());
    post.tags = Some(vec!["forms".to_owned()]);
    post.responses.responses.remove("304");
    post
}

/// Turns a route of any table into that of one table, with its own keys and fields.
fn specialise(operation: &mut Operation, table: &Table, route: &str) {
    let needs_keys = !["series", "latest"].contains(&route);
    let needs_numbers = ["trend", "expected"].contains(&route);
    let strings = || ObjectBuilder::new().schema_type(Type::String);
    let fields = table
        .fields()
        .map(|(_, column)| column)
        .filter(|column| !needs_numbers || column.kind.is_numeric());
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
            .required(if needs_keys {
                Required::True
            } else {
                Required::False
            });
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
