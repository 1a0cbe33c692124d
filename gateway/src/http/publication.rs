//! Getting a descriptor or an RPC reply, and publishing.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_ENCODING, CONTENT_TYPE, ETAG};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use futures::TryStreamExt;
use headers::{CacheControl, HeaderMapExt, IfNoneMatch};
use hyper::body::Body as _;
use pubgate_client::fetch::Encoding;
use pubgate_openapi::{ARROW_STREAM, Descriptor, Published, make};

use super::caller::Caller;
use super::document::Binary;
use super::extract::{IdentityQuery, Namespace, Query};
use super::{App, Refusal};
use crate::config::Action;
use crate::error::Error;
use crate::format::Target;
use crate::intake::Upload;
use crate::publications::{CachedDescriptor, Freshness, Outcome};

pub(super) const PRIVATE: (HeaderName, HeaderValue) =
    (CACHE_CONTROL, HeaderValue::from_static("private, no-cache"));

/// Get the descriptor
///
/// Needs `read`. `Cache-Control: no-cache` makes the gateway check the record and the object first.
#[utoipa::path(
    get,
    path = "/v1/catalogs/{namespace}/publication",
    tag = "publications",
    params(Namespace, IdentityQuery),
    responses(
        (status = 200, description = "The live generation", body = Descriptor,
         headers(("ETag" = String, description = "Covers the whole descriptor, URL included"))),
        (status = 304, description = "`If-None-Match` names this descriptor"),
        (status = 404, description = "`not_published`"),
    ),
)]
pub(super) async fn describe(
    caller: Caller,
    State(app): State<Arc<App>>,
    namespace: Namespace,
    Query(mut query): Query<IdentityQuery>,
    request: Request,
) -> Result<Response, Refusal> {
    let target = caller.target(Action::Read, query.take_identity(namespace))?;
    let headers = request.into_parts().0.headers;
    let served = app.publications.lookup(&target, freshness(&headers)).await?;
    if holds(&headers, &served.entity_tag) {
        return Ok((StatusCode::NOT_MODIFIED, [PRIVATE, entity_tag(&served)]).into_response());
    }
    Ok(descriptor(&served))
}

/// Get the RPC reply
///
/// Needs `read`. A worker relays this reply to its client. It is a pointer, or `not_modified`.
#[utoipa::path(
    get,
    path = "/v1/catalogs/{namespace}/publication/reply",
    tag = "publications",
    params(
        Namespace,
        IdentityQuery,
        ("if_none_match" = Option<String>, Query, description = "The catalog etag that the client holds"),
    ),
    responses(
        (status = 200, description = "An Arrow IPC stream", body = Binary,
         content_type = "application/vnd.apache.arrow.stream"),
        (status = 404, description = "`not_published`"),
    ),
)]
pub(super) async fn reply(
    caller: Caller,
    State(app): State<Arc<App>>,
    namespace: Namespace,
    Query(mut query): Query<IdentityQuery>,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    let target = caller.target(Action::Read, query.take_identity(namespace))?;
    let served = app.publications.lookup(&target, freshness(&headers)).await?;
    let body = served.reply(query.if_none_match.as_deref());
    Ok(([PRIVATE, (CONTENT_TYPE, HeaderValue::from_static(ARROW_STREAM))], body).into_response())
}

/// Publish an envelope
///
/// Needs `publish`. `Content-Encoding` may be zstd, gzip or none. Sending it again is always safe.
#[utoipa::path(
    put,
    path = "/v1/catalogs/{namespace}/publication",
    tag = "publications",
    params(
        Namespace,
        IdentityQuery,
        ("lease" = Option<String>, Query, description = "The caller's lease, which is released if the envelope is refused"),
        ("Content-Encoding" = Option<String>, Header, nullable = false, description = "`zstd` or `gzip`"),
    ),
    request_body(content = Binary, content_type = "application/octet-stream"),
    responses(
        (status = 201, description = "This call's commit won", body = Published),
        (status = 200, description = "The winner's descriptor", body = Published),
        (status = 408, description = "`upload_timeout`"),
        (status = 413, description = "`too_large`"),
        (status = 415, description = "`unsupported_encoding`"),
        (status = 422, description = "`invalid_catalog`, with `findings`"),
    ),
)]
pub(super) async fn publish(
    caller: Caller,
    State(app): State<Arc<App>>,
    namespace: Namespace,
    Query(mut query): Query<IdentityQuery>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Refusal> {
    let target = caller.target(Action::Publish, query.take_identity(namespace))?;
    let target = target.published_by(&caller.0.subject);
    let outcome = receive_and_publish(&app, &caller, &target, &headers, body).await;
    if let (Err(error), Some(lease)) = (&outcome, &query.lease) {
        app.leases.release_after(error, &target, lease).await;
    }
    Ok(published(&outcome?))
}

async fn receive_and_publish(
    app: &App,
    caller: &Caller,
    target: &Target,
    headers: &HeaderMap,
    body: Body,
) -> Result<Outcome, Error> {
    let length = body.size_hint().exact();
    let upload = Upload { owner: caller.budget_owner(), encoding: encoding(headers)?, length };
    let cut_short = |_| Error::InvalidRequest("the body was cut short; send it again".to_owned());
    let envelope = app.intake.receive(upload, body.into_data_stream().map_err(cut_short)).await?;
    app.publications.publish(target, envelope).await
}

pub(super) fn descriptor(served: &CachedDescriptor) -> Response {
    let json = (CONTENT_TYPE, HeaderValue::from_static("application/json"));
    let mut response = Response::new(served.json.clone().into());
    *response.headers_mut() = HeaderMap::with_capacity(6);
    response.headers_mut().extend([json, PRIVATE, entity_tag(served)]);
    response
}

pub(super) fn published(outcome: &Outcome) -> Response {
    let Outcome { served, created, diverged, summary } = outcome;
    let body = make!(Published {
        descriptor: served.descriptor.clone(),
        diverged: *diverged,
        warnings: summary.warnings.iter().map(Into::into).collect(),
    });
    let status = if *created { StatusCode::CREATED } else { StatusCode::OK };
    (status, [PRIVATE, entity_tag(served)], Json(body)).into_response()
}

fn entity_tag(served: &CachedDescriptor) -> (HeaderName, HeaderValue) {
    (ETAG, HeaderValue::from_str(&served.entity_tag).expect("quoted hex is a header value"))
}

pub(super) fn freshness(headers: &HeaderMap) -> Freshness {
    let no_cache = headers.typed_get().is_some_and(|it: CacheControl| it.no_cache());
    if no_cache { Freshness::Rechecked } else { Freshness::Cached }
}

pub(super) fn encoding(headers: &HeaderMap) -> Result<Encoding, Error> {
    let mut values = headers.get_all(CONTENT_ENCODING).iter();
    let named = match (values.next(), values.next()) {
        (None, _) => Some(Encoding::Identity),
        (Some(name), None) => name.to_str().ok().and_then(Encoding::from_name),
        (Some(_), Some(_)) => None,
    };
    named.ok_or(Error::UnsupportedEncoding)
}

/// Whether `If-None-Match` names `entity_tag`.
pub(super) fn holds(headers: &HeaderMap, entity_tag: &str) -> bool {
    let names_it =
        |held: IfNoneMatch| entity_tag.parse().is_ok_and(|tag| !held.precondition_passes(&tag));
    headers.typed_get().is_some_and(names_it)
}
