//! Read-only pages for operators and teams. The server renders all of each page, which has no
//! script and loads nothing from other hosts.
//!
//! A page shows only what its token may read or administer, and checks the namespace before it
//! calls the store. Callers' text is escaped by the templates and percent-encoded by [`links`]. If
//! that ever failed, the Content-Security-Policy would still stop anything from running or loading.
//! No page holds a signed URL.

mod access;
mod catalog;
mod history;
mod links;
mod namespace;
mod namespaces;
mod object;
mod page;
mod plan;
mod relative;
mod revision;
mod table;

use std::sync::{Arc, LazyLock};

use askama::Template;
use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_LENGTH, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY,
    WWW_AUTHENTICATE, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{Redirect, Response};
use axum::routing::get;
use base64::prelude::{BASE64_STANDARD, Engine};
use pubgate_openapi::{Code, Problem};
use sha2::{Digest, Sha256};

use self::page::Frame;
use crate::http::{self, App, PROBLEM_JSON};

static POLICY: LazyLock<HeaderValue> = LazyLock::new(|| {
    let style = BASE64_STANDARD.encode(Sha256::digest(page::STYLE.replace("\r\n", "\n")));
    let policy = format!(
        "default-src 'none'; style-src 'sha256-{style}'; img-src data:; form-action 'self'; \
         base-uri 'none'; frame-ancestors 'none'"
    );
    policy.try_into().expect("base64 is a header value")
});

/// The internal listener's routes, with the console's pages among them.
pub(crate) fn add_to_internal_routes(app: &Arc<App>) -> Router {
    http::internal(app, routes()).layer(axum::middleware::from_fn(finish_page))
}

fn routes() -> Router<Arc<App>> {
    Router::new()
        .route(links::HOME, get(namespaces::show))
        .route("/console/", get(async || Redirect::to(links::HOME)))
        .route(links::SWITCH, get(access::switch))
        .route("/console/{namespace}", get(namespace::show))
        .route("/console/{namespace}/history", get(history::show))
        .route("/console/{namespace}/plan", get(plan::show))
        .route("/console/{namespace}/catalogs/{revision}", get(catalog::show))
        .route("/console/{namespace}/catalogs/{revision}/object", get(object::show))
}

/// Adds the security headers to every reply below `/console`, and turns a problem document into a
/// page. It must run outside the layer that adds the request id to a problem.
async fn finish_page(request: Request, next: Next) -> Response {
    let path = request.uri().path().to_owned();
    let below = path.strip_prefix(links::HOME);
    let is_console = below.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    let mut response = next.run(request).await;
    if !is_console {
        return response;
    }
    if response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind == PROBLEM_JSON) {
        render_problem(&mut response).await;
    }
    relative::rewrite(&path, &mut response).await;
    let headers = response.headers_mut();
    headers.insert(CONTENT_SECURITY_POLICY, POLICY.clone());
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

#[derive(Template)]
#[template(path = "problem.html")]
struct ProblemPage {
    frame: Frame,
    problem: Problem,
}

async fn render_problem(response: &mut Response) {
    let json = axum::body::to_bytes(std::mem::take(response.body_mut()), usize::MAX).await;
    let mut problem: Problem =
        json.ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
    let heading = match problem.code {
        Code::Unauthenticated => "Sign in",
        Code::Forbidden => "This token does not reach that",
        Code::NotFound => "No such page",
        Code::NotPublished => "Nothing is here",
        Code::InvalidRequest | Code::MethodNotAllowed => "That request cannot be answered",
        Code::Busy => "The gateway is busy",
        Code::StoreUnavailable => "The store cannot be read",
        _ => "The page could not be made",
    };
    if problem.code == Code::NotFound {
        problem.detail = "the console has no page at this address".to_owned();
    }
    let html = page::render(&ProblemPage { frame: Frame::anonymous(heading), problem }).0;
    let must_sign_in = response.status() == StatusCode::UNAUTHORIZED;
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/html; charset=utf-8"));
    headers.insert(CONTENT_LENGTH, html.len().into());
    if must_sign_in {
        let challenge = r#"Basic realm="pubgate console", charset="UTF-8""#;
        headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static(challenge));
    }
    *response.body_mut() = Body::from(html);
}
