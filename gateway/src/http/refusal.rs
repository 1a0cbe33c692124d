//! Maps every error to an HTTP status, a stable code and a remedy.

use std::time::Duration;

use axum::body::Body;
use axum::http::header::{CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE};
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use pubgate_openapi::{Blocker, Code, InvalidIdentity, Problem, make};
use pubgate_storage::StoreError;

use crate::auth::AuthError;
use crate::error::Error;

pub(crate) const PROBLEM_JSON: &str = "application/problem+json";

/// An error response. The layer in `observe.rs` adds the request id and writes the body.
#[derive(Clone, Debug)]
pub(crate) struct Refusal {
    pub(crate) problem: Box<Problem>,
    retry_after: Duration,
}

impl Refusal {
    pub(crate) fn new(code: Code, detail: impl Into<String>) -> Self {
        let problem = Box::new(make!(Problem { code, detail: detail.into() }));
        Self { problem, retry_after: Duration::from_secs(1) }
    }

    pub(crate) fn invalid(detail: impl Into<String>) -> Self {
        Self::new(Code::InvalidRequest, detail)
    }

    pub(crate) fn busy(detail: impl Into<String>, retry_after: Duration) -> Self {
        Self { retry_after, ..Self::new(Code::Busy, detail) }
    }

    fn blocked(code: Code, detail: String, blockers: &[Blocker]) -> Self {
        let mut refusal = Self::new(code, detail);
        refusal.problem.blockers = blockers.to_vec();
        refusal
    }

    fn status(&self) -> StatusCode {
        match self.problem.code {
            Code::InvalidRequest => StatusCode::BAD_REQUEST,
            Code::Unauthenticated => StatusCode::UNAUTHORIZED,
            Code::Forbidden => StatusCode::FORBIDDEN,
            Code::NotPublished | Code::NotFound => StatusCode::NOT_FOUND,
            Code::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Code::UploadTimeout => StatusCode::REQUEST_TIMEOUT,
            Code::StalePlan | Code::PlanBlocked => StatusCode::CONFLICT,
            Code::PreconditionFailed => StatusCode::PRECONDITION_FAILED,
            Code::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Code::UnsupportedEncoding => StatusCode::UNSUPPORTED_MEDIA_TYPE,
            Code::RangeNotSatisfiable => StatusCode::RANGE_NOT_SATISFIABLE,
            Code::InvalidCatalog => StatusCode::UNPROCESSABLE_ENTITY,
            Code::Busy => StatusCode::TOO_MANY_REQUESTS,
            Code::FetchFailed => StatusCode::BAD_GATEWAY,
            Code::StoreUnavailable | Code::OutcomeUnknown | Code::NotReady => {
                StatusCode::SERVICE_UNAVAILABLE
            }
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }

    /// Sets the body and the error headers of `response`, and keeps its other headers.
    pub(crate) fn write(mut self, response: &mut Response, request_id: &str) {
        let status = response.status();
        self.problem.status = status.as_u16();
        self.problem.title = status.canonical_reason().unwrap_or_default().to_owned();
        self.problem.request_id = request_id.to_owned();
        let json = serde_json::to_vec(&self.problem).expect("a problem is plain data");

        let headers = response.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(PROBLEM_JSON));
        headers.insert(CONTENT_LENGTH, json.len().into());
        headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
        if status == StatusCode::UNAUTHORIZED {
            headers.entry(WWW_AUTHENTICATE).or_insert(HeaderValue::from_static("Bearer"));
        }
        if matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE) {
            let seconds = self.retry_after.as_secs_f64().ceil().max(1.0) as u64;
            headers.insert(RETRY_AFTER, seconds.into());
        }
        *response.body_mut() = Body::from(json);
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status(), axum::Extension(self)).into_response()
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let detail = error.to_string();
        let (code, advice) = match error {
            Error::InvalidRequest(_) => (Code::InvalidRequest, ""),
            Error::NotPublished | Error::NotApplied(_) => (Code::NotPublished, ""),
            Error::StalePlan(blockers) => return Self::blocked(Code::StalePlan, detail, &blockers),
            Error::PlanBlocked(blockers) => {
                return Self::blocked(Code::PlanBlocked, detail, &blockers);
            }
            Error::TooLarge { .. } | Error::OverQuota { .. } => (Code::TooLarge, ""),
            Error::UnsupportedEncoding => (Code::UnsupportedEncoding, ""),
            Error::UploadTimeout(_) => (Code::UploadTimeout, ""),
            Error::InvalidCatalog(findings) => {
                let mut refusal = Self::new(Code::InvalidCatalog, detail);
                refusal.problem.findings = findings.iter().map(Into::into).collect();
                return refusal;
            }
            Error::Busy { retry_after, .. } => return Self::busy(detail, retry_after),
            Error::FetchFailed(_) => (Code::FetchFailed, ""),
            Error::Store(StoreError::OutcomeUnknown(_)) => {
                (Code::OutcomeUnknown, "; send the same request again")
            }
            Error::Store(StoreError::Unreadable(_)) => {
                (Code::StoreUnavailable, "; an operator has to see to it")
            }
            Error::Store(_) => (Code::StoreUnavailable, "; try again shortly"),
            Error::Internal => (Code::Internal, ""),
        };
        Self::new(code, detail + advice)
    }
}

impl From<InvalidIdentity> for Refusal {
    fn from(cause: InvalidIdentity) -> Self {
        Self::invalid(cause.to_string())
    }
}

impl From<AuthError> for Refusal {
    fn from(error: AuthError) -> Self {
        let code = match error {
            AuthError::Rejected(_) => Code::Unauthenticated,
            AuthError::Unavailable(_) => Code::NotReady,
            AuthError::KeyUnknown(retry_after) => {
                return Self { retry_after, ..Self::new(Code::NotReady, error.to_string()) };
            }
        };
        Self::new(code, error.to_string())
    }
}
