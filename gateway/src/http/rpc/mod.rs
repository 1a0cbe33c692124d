//! VGI's RPC over HTTP, under `/vgi/{scope}`. `proxy.rs` has the routes of proxied workers.
//!
//! Every reply has the headers that VGI clients demand, and every failure but a 401 has an Arrow
//! body, since clients report any other body as a broken stream.

mod body;
mod cors;
mod proxy;
mod reply;

use std::sync::Arc;

use axum::Router;
use axum::extract::rejection::PathRejection;
use axum::extract::{FromRequestParts, Path, Request, State};
use axum::http::Method as HttpMethod;
use axum::response::Response;
use axum::routing::any;
use pubgate_catalog::rpc::server::{Error as RpcError, Method};

pub(crate) use self::cors::Cors;
pub(super) use self::proxy::PROXIED;
pub(crate) use self::proxy::Proxy;
use self::reply::Encodings;
use super::{App, Caller};
use crate::attach::Reply;

/// The route of every call to a hosted catalog.
pub(super) const HOSTED: &str = "/vgi/{scope}/{*call}";

pub(super) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route(HOSTED, any(hosted))
        .route("/vgi/{scope}", any(hosted))
        .route("/vgi/{scope}/", any(hosted))
        .merge(proxy::routes())
}

async fn hosted(
    State(app): State<Arc<App>>,
    path: Result<Path<(String, String)>, PathRejection>,
    request: Request,
) -> Response {
    let cors = app.cors.headers_for(&request);
    let mut response = match path {
        Ok(Path((scope, call))) => route(&app, &scope, call.trim_matches('/'), request).await,
        Err(_) => reply::error(&not_a_call()),
    };
    reply::add_capabilities(response.headers_mut());
    cors.add_to(response.headers_mut());
    response
}

async fn route(app: &Arc<App>, scope: &str, call: &str, request: Request) -> Response {
    match *request.method() {
        // A client's capability probe has no token, so every scope gets the same answer. This arm
        // also answers CORS preflight requests.
        HttpMethod::OPTIONS => return Response::default(),
        HttpMethod::GET | HttpMethod::HEAD if call == "health" => return Response::default(),
        HttpMethod::POST => {}
        _ => return reply::error(&not_a_call()),
    }
    let (mut head, body) = request.into_parts();
    let caller = match Caller::from_request_parts(&mut head, app).await {
        Ok(caller) => caller,
        Err(refusal) => return reply::refused(&refusal),
    };
    let (protocol, name) = call.split_once('/').unwrap_or((call, ""));
    let method = Method::find(protocol, name);
    let encodings = Encodings::of(&head.headers);
    let answer: Result<Reply, RpcError> = async {
        let method = method.clone()?;
        method.refusal().map_or(Ok(()), Err)?;
        let request = method.decode(&body::read(&head.headers, body).await?)?;
        app.hosted.answer(&caller.0, scope, request, encodings.accepts).await
    }
    .await;
    app.metrics.rpc_call(
        method.map_or("unknown", Method::name),
        answer.as_ref().map_or_else(RpcError::code, |_| "OK"),
    );
    match answer {
        Ok(body) => reply::success(body, encodings),
        Err(error) => reply::error(&error),
    }
}

fn not_a_call() -> RpcError {
    let advice = "this is not a VGI call; give a VGI client the URL /vgi/SCOPE, with the scope percent-encoded as UTF-8";
    RpcError::unimplemented(advice).with_status(404)
}
