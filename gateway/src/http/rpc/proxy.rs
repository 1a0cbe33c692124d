//! The routes of proxied workers, under `/workers/{name}`. No gateway token is asked for, because
//! the worker authenticates its callers.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{ACCEPT_ENCODING, CONTENT_LENGTH, ETAG, HOST};
use axum::http::request::Parts;
use axum::http::{Method as HttpMethod, StatusCode};
use axum::response::Response;
use axum::routing::{any, get};
use bytes::Bytes;
use pubgate_catalog::rpc::server::{Error as RpcError, Method};

use super::reply::{self, Encodings};
use crate::attach::{Answer, ProxiedWorker};
use crate::config::Config;
use crate::http::App;
use crate::workers::{METADATA_PATH, PublicUrl};

/// The route of every call to a proxied worker.
pub(in crate::http) const PROXIED: &str = "/workers/{name}/{*call}";
const MAX_METADATA_BYTES: u64 = 64 << 10;

/// The proxied workers, and how callers reach the gateway.
pub(crate) struct Proxy {
    workers: BTreeMap<String, ProxiedWorker>,
    /// `urls.base`. Without it, a caller's own `Host` is used.
    base: Option<String>,
    scheme: &'static str,
}

impl Proxy {
    pub(crate) fn new(config: &Config, workers: BTreeMap<String, ProxiedWorker>) -> Self {
        let scheme = if config.server.tls.is_some() { "https" } else { "http" };
        Self { workers, base: config.urls.base.as_ref().map(ToString::to_string), scheme }
    }

    fn gateway_url(&self, head: &Parts) -> String {
        let host = head.headers.get(HOST).and_then(|host| host.to_str().ok());
        let own = || format!("{}://{}", self.scheme, host.unwrap_or("localhost"));
        self.base.clone().unwrap_or_else(own)
    }
}

pub(super) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route(PROXIED, any(proxied))
        .route("/workers/{name}", any(proxied))
        .route("/workers/{name}/", any(proxied))
        .route(&format!("{METADATA_PATH}/workers/{{name}}"), get(metadata).options(metadata))
}

async fn proxied(State(app): State<Arc<App>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    // Use the raw path, because the router's percent-decoding would hide an encoded slash.
    let rest = head.uri.path().strip_prefix("/workers/").unwrap_or_default();
    let (name, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    // Collapse leading slashes. A client whose base URL ends in a slash sends two.
    let path = &path[(path.len() - path.trim_start_matches('/').len()).saturating_sub(1)..];
    let Some(worker) = app.proxy.workers.get(name) else { return no_such_worker(&head) };
    let (encodings, gateway) = (Encodings::of(&head.headers), app.proxy.gateway_url(&head));
    let public = PublicUrl::new(&worker.upstream, &gateway, name);
    let call = match worker.upstream.call(&head, path) {
        Ok(call) => call,
        Err(error) => return respond(worker, &public, error.into(), encodings),
    };
    let body = worker.upstream.payload(body);
    let answer = match path.trim_start_matches('/').split_once('/') {
        Some((protocol, method))
            if head.method == HttpMethod::POST && protocol.starts_with("vgi.") =>
        {
            // A query string could contain a credential, so a call with one is never answered from
            // a snapshot.
            let method = Method::find(protocol, method).ok().filter(|_| head.uri.query().is_none());
            worker.answer(&call, method, body, encodings.accepts).await
        }
        _ => worker.relay(&call, body).await,
    };
    respond(worker, &public, answer, encodings)
}

async fn metadata(State(app): State<Arc<App>>, head: Parts) -> Response {
    let name = head.uri.path().rsplit('/').next().unwrap_or_default();
    let Some(worker) = app.proxy.workers.get(name) else { return no_such_worker(&head) };
    let gateway = app.proxy.gateway_url(&head);
    let public = PublicUrl::new(&worker.upstream, &gateway, name);
    let mut call = worker.upstream.metadata_call(&head);
    call.headers.remove(ACCEPT_ENCODING);
    call.headers.remove(CONTENT_LENGTH);
    let mut answer = worker.relay(&call, Bytes::new().into()).await;
    if let Answer::Worker(reply) = &mut answer
        && reply.status == StatusCode::OK
    {
        match reply.body.gather(MAX_METADATA_BYTES).await {
            Ok(document) => {
                if let Some(document) = document.and_then(|it| public.rewrite_metadata(&it)) {
                    reply.headers.remove(ETAG);
                    reply.headers.insert(CONTENT_LENGTH, document.len().into());
                    reply.body = Bytes::from(document).into();
                }
            }
            Err(error) => answer = error.into(),
        }
    }
    respond(worker, &public, answer, Encodings::of(&head.headers))
}

fn respond(
    worker: &ProxiedWorker,
    public: &PublicUrl,
    answer: Answer,
    encodings: Encodings,
) -> Response {
    let mut response = match answer {
        Answer::Worker(reply) => reply.into_response(),
        Answer::Gateway(body, headers) => {
            let mut response = match body {
                Ok(body) => reply::success(body, encodings),
                Err(error) => reply::error(&error),
            };
            response.headers_mut().extend(headers);
            worker.upstream.add_capabilities(response.headers_mut());
            response
        }
    };
    public.rewrite_headers(response.headers_mut());
    response
}

/// The reply for an unknown worker name. The client's `/health` probe still succeeds, because
/// clients show the error message of a call but not that of a probe.
fn no_such_worker(head: &Parts) -> Response {
    let advice = "no worker of this name is proxied here; give the client the URL /workers/NAME, where the \
                  gateway's [workers.NAME] has proxy = true";
    let mut response = match head.method {
        HttpMethod::OPTIONS | HttpMethod::HEAD if head.uri.path().ends_with("/health") => {
            Response::default()
        }
        _ => reply::error(&RpcError::not_found(advice).with_status(404)),
    };
    reply::add_capabilities(response.headers_mut());
    response
}
