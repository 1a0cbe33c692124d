//! Serves objects if the store cannot sign URLs or `store.proxy` is on. Only the URL's signature
//! authorizes a request. The bytes are streamed as stored, and a page of any origin may read them.

use std::ops::Range;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::header::{
    ACCEPT_RANGES, ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS,
    ACCESS_CONTROL_ALLOW_ORIGIN, ACCESS_CONTROL_EXPOSE_HEADERS, ACCESS_CONTROL_MAX_AGE,
    CACHE_CONTROL, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_RANGE, CONTENT_TYPE, ETAG, IF_RANGE,
    RANGE,
};
use axum::http::{HeaderMap, HeaderName, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use headers::{ETag, HeaderMapExt, IfMatch, IfNoneMatch};
use pubgate_openapi::{ARROW_STREAM, Code};
use serde::Deserialize;
use utoipa::IntoParams;

use super::document::Binary;
use super::extract::Query;
use super::{App, Refusal};
use crate::objects::SignedName;

const PREFIX: &str = "/v1/objects/";
const CACHING: &str = "private, no-transform";

/// `Content-Encoding` is not exposed, because a browser has already decompressed the body, and a
/// reader that saw the header would decompress it again.
const CORS: [(HeaderName, &str); 3] = [
    (ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
    (ACCESS_CONTROL_EXPOSE_HEADERS, "Accept-Ranges, Content-Range, ETag"),
    (HeaderName::from_static("cross-origin-resource-policy"), "cross-origin"),
];

pub(super) fn routes() -> Router<Arc<App>> {
    Router::new().route("/v1/objects/{*name}", axum::routing::get(object).options(preflight))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Signature {
    /// Seconds since 1970.
    expires: i64,
    /// The signature of the path and `expires`.
    signature: String,
}

/// Download an object
///
/// Follow a descriptor's `url` as it is, with no token. `HEAD`, a single `Range`, `If-None-Match`,
/// `If-Match` and `If-Range` work too.
#[utoipa::path(
    get,
    path = "/v1/objects/{name}",
    tag = "objects",
    security(()),
    params(
        ("name" = String, Path, description = "The object's name, which has several path segments"),
        Signature,
        ("Range" = Option<String>, Header, nullable = false, description = "One range, such as `bytes=0-99`"),
    ),
    responses(
        (status = 200, description = "The envelope, with `Content-Encoding: zstd`", body = Binary,
         content_type = "application/vnd.apache.arrow.stream"),
        (status = 206, description = "A range of the stored bytes", body = Binary,
         content_type = "application/vnd.apache.arrow.stream"),
        (status = 304, description = "`If-None-Match` names this object"),
        (status = 403, description = "`forbidden`: the signature is wrong or has expired"),
        (status = 404, description = "`not_found`"),
        (status = 412, description = "`precondition_failed`"),
        (status = 416, description = "`range_not_satisfiable`"),
        (status = 503, description = "`store_unavailable`"),
    ),
)]
pub(super) async fn object(
    State(app): State<Arc<App>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    query: Result<Query<Signature>, Refusal>,
) -> Response {
    let signed = query.ok().and_then(|Query(Signature { expires, signature })| {
        app.objects.check_signature(uri.path().strip_prefix(PREFIX)?, expires, &signature)
    });
    let response = match signed {
        Some(name) => answer(&app, &name, &method, &headers).await,
        None => Err(Refusal::new(
            Code::Forbidden,
            "this URL's signature is wrong or has expired; get the descriptor again",
        )),
    };
    (CORS, response).into_response()
}

async fn preflight() -> impl IntoResponse {
    let allowed = [
        (ACCESS_CONTROL_ALLOW_METHODS, "GET, HEAD, OPTIONS"),
        (ACCESS_CONTROL_ALLOW_HEADERS, "Range, X-VGI-Accept-Encoding"),
        (ACCESS_CONTROL_MAX_AGE, "86400"),
    ];
    (StatusCode::NO_CONTENT, CORS, allowed)
}

/// Evaluates the preconditions in the order of RFC 9110, section 13.2.2.
async fn answer(
    app: &App,
    name: &SignedName,
    method: &Method,
    headers: &HeaderMap,
) -> Result<Response, Refusal> {
    let tag: ETag = entity_tag(name).parse().map_err(|_| missing())?;
    let differs = headers.typed_get::<IfMatch>().is_some_and(|it| !it.precondition_passes(&tag));
    let is_held =
        headers.typed_get::<IfNoneMatch>().is_some_and(|it| !it.precondition_passes(&tag));
    if differs || is_held {
        app.objects.size(name).await?.ok_or_else(missing)?;
        if differs {
            return Err(Refusal::new(Code::PreconditionFailed, "`If-Match` names another object"));
        }
        let kept = [(ETAG, entity_tag(name)), (CACHE_CONTROL, CACHING.into())];
        return Ok((StatusCode::NOT_MODIFIED, kept).into_response());
    }
    if method == Method::HEAD {
        return head(app, name).await;
    }
    // Objects have no `Last-Modified` date, so `If-Range` matches only the object's strong ETag.
    let keeps_range = headers.get(IF_RANGE).is_none_or(|held| held == entity_tag(name).as_str());
    get(app, name, ByteRange::parse(headers).filter(|_| keeps_range)).await
}

fn entity_tag(name: &SignedName) -> String {
    format!("\"{}\"", name.file())
}

async fn head(app: &App, name: &SignedName) -> Result<Response, Refusal> {
    let size = app.objects.size(name).await?.ok_or_else(missing)?;
    Ok(stored(name, size, Body::empty()))
}

async fn get(
    app: &App,
    name: &SignedName,
    requested: Option<ByteRange>,
) -> Result<Response, Refusal> {
    let range = match requested {
        None => None,
        Some(ByteRange::Span(range)) => Some(range),
        Some(ByteRange::Last(bytes)) => {
            let size = app.objects.size(name).await?.ok_or_else(missing)?;
            Some(size.saturating_sub(bytes)..size)
        }
    };
    let object = app.objects.read(name, range.clone()).await?.ok_or_else(missing)?;
    let (size, body) = (object.size, Body::from_stream(object.stream));
    let Some(Range { start, end }) = range else { return Ok(stored(name, size, body)) };
    let end = end.min(size);
    if start >= end {
        let refusal = Refusal::new(Code::RangeNotSatisfiable, format!("it has {size} bytes"));
        return Ok(([(CONTENT_RANGE, format!("bytes */{size}"))], refusal).into_response());
    }
    let span = [(CONTENT_RANGE, format!("bytes {start}-{}/{size}", end - 1))];
    Ok((StatusCode::PARTIAL_CONTENT, span, stored(name, end - start, body)).into_response())
}

fn stored(name: &SignedName, length: u64, body: Body) -> Response {
    let fixed = [
        (CONTENT_TYPE, ARROW_STREAM),
        (CONTENT_ENCODING, "zstd"),
        (ACCEPT_RANGES, "bytes"),
        (CACHE_CONTROL, CACHING),
    ];
    let own = [(CONTENT_LENGTH, length.to_string()), (ETAG, entity_tag(name))];
    (fixed, own, body).into_response()
}

fn missing() -> Refusal {
    Refusal::new(Code::NotFound, "this object is gone; get the descriptor again with no-cache")
}

/// One byte range. Any other `Range` is ignored, as HTTP allows. The `headers` crate is not used,
/// because it drops a suffix range that is longer than the object.
enum ByteRange {
    Span(Range<u64>),
    Last(u64),
}

impl ByteRange {
    fn parse(headers: &HeaderMap) -> Option<Self> {
        let range = headers.get(RANGE)?.to_str().ok()?.strip_prefix("bytes=")?;
        match range.trim().split_once('-')? {
            ("", bytes) => Some(Self::Last(bytes.parse().ok()?)),
            (first, "") => Some(Self::Span(first.parse().ok()?..u64::MAX)),
            (first, last) => {
                let (first, last): (u64, u64) = (first.parse().ok()?, last.parse().ok()?);
                (first <= last).then_some(Self::Span(first..last.saturating_add(1)))
            }
        }
    }
}
