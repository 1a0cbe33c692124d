//! The OpenAPI document, which is generated from the routers' own definitions, and a Swagger UI
//! that loads nothing from other hosts.

use std::sync::{Arc, LazyLock};

use axum::Router;
use axum::http::HeaderValue;
use axum::http::header::{CONTENT_TYPE, LOCATION};
use axum::middleware::map_response;
use axum::response::Response;
use axum::routing::get;
use pubgate_openapi::Problem;
use serde_json::{Value, json};
use utoipa::{OpenApi, ToSchema};
use utoipa_swagger_ui::{Config, SwaggerUi};

use super::refusal::PROBLEM_JSON;
use super::{App, health_routes, internal_routes, objects, public_routes};

/// Bytes.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
pub(super) struct Binary(#[expect(dead_code, reason = "only the schema is used")] Vec<u8>);

#[derive(OpenApi)]
#[openapi(
    info(
        title = "pubgate",
        description = "Publishes VGI catalog snapshots once, and answers with a pointer. Routes \
            tagged `operators` are on the internal listener only. Later releases may add fields and \
            enumeration values to replies, so tolerate those that you do not know.",
    ),
    paths(objects::object),
    components(schemas(Problem)),
    security(("token" = [])),
)]
struct Base;

static DOCUMENT: LazyLock<String> = LazyLock::new(|| {
    let mut api = Base::openapi();
    for routes in [public_routes(), internal_routes(), health_routes()] {
        api.merge(routes.into_openapi());
    }
    let mut document = serde_json::to_value(api).expect("the document is plain data");
    // Paths are relative to the document, so that they stay inside a proxy's prefix.
    document["servers"] = json!([{"url": "."}]);
    document["components"]["securitySchemes"]["token"] =
        json!({"type": "http", "scheme": "bearer", "bearerFormat": "JWT"});
    let paths = document["paths"].as_object_mut().into_iter().flat_map(|paths| paths.values_mut());
    for operation in paths.filter_map(Value::as_object_mut).flat_map(|path| path.values_mut()) {
        add_errors(operation);
        add_revalidation(operation);
    }
    // These two routes have no required field, so their body may be left out.
    for path in ["/internal/v1/gc", "/internal/v1/verify"] {
        document["paths"][path]["post"]["requestBody"]["required"] = false.into();
    }
    document.sort_all_objects();
    format!("{document:#}\n")
});

pub(super) fn routes() -> Router<Arc<App>> {
    let json = async || ([(CONTENT_TYPE, "application/json")], DOCUMENT.as_str());
    let browser = Config::new(["../openapi.json"]).validator_url("none");
    let pages = Router::from(SwaggerUi::new("/docs").config(browser));
    Router::new().route("/openapi.json", get(json)).merge(pages.route_layer(map_response(relative)))
}

/// Makes Swagger UI's redirect from `/docs` to `/docs/` relative. An absolute redirect would lose
/// the path prefix of a reverse proxy.
async fn relative(mut response: Response) -> Response {
    if let Some(location) = response.headers_mut().get_mut(LOCATION) {
        *location = HeaderValue::from_static("docs/");
    }
    response
}

/// Documents `If-None-Match` and `Cache-Control` on an operation that can answer 304 for a
/// descriptor.
fn add_revalidation(operation: &mut Value) {
    if operation["responses"].get("304").is_none() || operation["tags"][0] == "objects" {
        return;
    }
    let Some(parameters) = operation["parameters"].as_array_mut() else { return };
    let headers = [
        ("If-None-Match", "The `ETag` of a descriptor that the caller holds"),
        ("Cache-Control", "`no-cache` makes the gateway check the store first"),
    ];
    parameters.extend(headers.map(|(name, description)| {
        json!({"name": name, "in": "header", "description": description, "schema": {"type": "string"}})
    }));
}

/// Adds the errors that any route with a token or a JSON body can return, and gives every error the
/// `Problem` schema.
fn add_errors(operation: &mut Value) {
    let mut errors = vec![("404", "`not_found`: this listener has no such route")];
    if operation.get("security").is_none() {
        errors.extend([
            ("400", "`invalid_request`"),
            ("401", "`unauthenticated`"),
            ("403", "`forbidden`"),
            ("429", "`busy`"),
            ("503", "`store_unavailable`, `outcome_unknown` or `not_ready`"),
        ]);
    }
    if operation.pointer("/requestBody/content/application~1json").is_some() {
        errors.extend([("408", "`upload_timeout`"), ("413", "`too_large`")]);
    }
    let Some(responses) = operation["responses"].as_object_mut() else { return };
    for (status, description) in errors {
        responses.entry(status).or_insert(json!({"description": description}));
    }
    for (status, response) in responses.iter_mut().filter(|(status, _)| status.as_str() >= "400") {
        response["content"] =
            json!({PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}});
        if status == "429" || status == "503" {
            response["headers"]["Retry-After"] =
                json!({"description": "Seconds", "schema": {"type": "integer"}});
        }
    }
}
