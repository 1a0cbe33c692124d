//! The headers and statuses of VGI replies.

use axum::Json;
use axum::body::Body;
use axum::http::header::{
    ACCEPT_ENCODING, CACHE_CONTROL, CONTENT_ENCODING, CONTENT_TYPE, WWW_AUTHENTICATE,
};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use pubgate_catalog::rpc::server::Error as RpcError;
use pubgate_openapi::{ARROW_STREAM, Code};
use serde_json::json;

use crate::attach::{Accepts, Reply};
use crate::http::Refusal;

const VGI_ACCEPT_ENCODING: HeaderName = HeaderName::from_static("x-vgi-accept-encoding");
const VGI_CONTENT_ENCODING: HeaderName = HeaderName::from_static("x-vgi-content-encoding");
const MAX_RESPONSE_BYTES: HeaderName = HeaderName::from_static("vgi-accept-max-response-bytes");
const RPC_ERROR: HeaderName = HeaderName::from_static("x-vgi-rpc-error");

/// What a client can receive, and which header it reads a reply's encoding from.
#[derive(Clone, Copy)]
pub(super) struct Encodings {
    pub(super) accepts: Accepts,
    /// Whether the client negotiates with VGI's own encoding headers. A client in a browser does,
    /// because the browser itself handles the standard ones.
    uses_vgi_header: bool,
}

impl Encodings {
    pub(super) fn of(headers: &HeaderMap) -> Self {
        let accepts_zstd = |name: HeaderName| {
            let lists = headers.get_all(name).into_iter().filter_map(|list| list.to_str().ok());
            lists.flat_map(|list| list.split(',')).any(|item| {
                let (coding, weight) = item.split_once(';').unwrap_or((item, ""));
                let is_refused =
                    weight.trim().strip_prefix("q=").is_some_and(|q| q.parse() == Ok(0.0_f32));
                coding.trim().eq_ignore_ascii_case("zstd") && !is_refused
            })
        };
        let uses_vgi_header = accepts_zstd(VGI_ACCEPT_ENCODING);
        let max_bytes =
            headers.get(MAX_RESPONSE_BYTES).and_then(|limit| limit.to_str().ok()?.parse().ok());
        let zstd = uses_vgi_header || accepts_zstd(ACCEPT_ENCODING);
        Self {
            accepts: Accepts { zstd, max_bytes: max_bytes.unwrap_or(u64::MAX) },
            uses_vgi_header,
        }
    }
}

pub(super) fn success(reply: Reply, encodings: Encodings) -> Response {
    match reply {
        Reply::Plain(body) => arrow(body.into()),
        Reply::Zstd(frame) => {
            let mut response = arrow(frame.into());
            let name =
                if encodings.uses_vgi_header { VGI_CONTENT_ENCODING } else { CONTENT_ENCODING };
            response.headers_mut().insert(name, HeaderValue::from_static("zstd"));
            response
        }
    }
}

pub(super) fn error(error: &RpcError) -> Response {
    let (code, detail) = (error.code(), error.message());
    match code {
        "INTERNAL" | "UNAVAILABLE" => tracing::warn!(code, detail, "a VGI call failed"),
        _ => tracing::info!(code, detail, "a VGI call was refused"),
    }
    let mut response = arrow(error.encode().into());
    *response.status_mut() =
        StatusCode::from_u16(error.status()).unwrap_or(StatusCode::BAD_REQUEST);
    if response.status() == StatusCode::OK {
        response.headers_mut().insert(RPC_ERROR, HeaderValue::from_static("true"));
    }
    response
}

/// The reply to a caller whose token was not accepted, or who has exceeded their rate limit.
pub(super) fn refused(refusal: &Refusal) -> Response {
    let detail = &refusal.problem.detail;
    match refusal.problem.code {
        Code::Unauthenticated => {
            tracing::info!(detail, "a VGI call was refused");
            let body = json!({"error": "unauthorized", "reason": "unauthorized", "detail": detail});
            (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], Json(body)).into_response()
        }
        Code::Busy => error(&RpcError::resource_exhausted(detail)),
        _ => error(&RpcError::unavailable(detail)),
    }
}

/// Adds the headers from which a client learns what the server supports.
pub(super) fn add_capabilities(headers: &mut HeaderMap) {
    const CAPABILITIES: [(HeaderName, HeaderValue); 3] = [
        (
            HeaderName::from_static("vgi-accept-max-response-bytes-support"),
            HeaderValue::from_static("true"),
        ),
        (
            HeaderName::from_static("vgi-supported-encodings"),
            HeaderValue::from_static("zstd, gzip"),
        ),
        (
            HeaderName::from_static("vgi-protocol-versions"),
            HeaderValue::from_static("vgi.v3=3.0-3.4"),
        ),
    ];
    headers.extend(CAPABILITIES);
}

fn arrow(body: Body) -> Response {
    let mut response = Response::new(body);
    *response.headers_mut() = HeaderMap::with_capacity(12);
    response.headers_mut().extend([
        (CONTENT_TYPE, HeaderValue::from_static(ARROW_STREAM)),
        (CACHE_CONTROL, HeaderValue::from_static("no-store")),
    ]);
    response
}
