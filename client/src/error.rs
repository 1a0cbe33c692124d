//! The crate's error type, whose kinds say what the caller should do next.

use std::fmt;
use std::time::Duration;

use bytes::Bytes;
use pubgate_openapi::{Code, Finding, InvalidIdentity, Problem};
use reqwest::StatusCode;

use crate::fetch::FetchError;

/// What to do about an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Try again later. The gateway, its store, the network or the token callback failed, and the
    /// retries ran out.
    Unavailable,
    /// Fix the token or its grants.
    Denied,
    /// Fix the call or the settings: an identity, a URL, a CA bundle or the fetch policy.
    InvalidRequest,
    /// Fix the catalog. [`Error::findings`] lists what is wrong.
    InvalidCatalog,
    /// Shrink the catalog, or raise the limit.
    TooLarge,
    /// Publish first: the call needs a publication, and there is none.
    NotPublished,
    /// Start again from the current state. The identity changed during the call, or a plan is stale
    /// or blocked.
    Conflict,
    /// Check the worker or object that the message names. It failed, or does not match its
    /// description.
    Source,
}

/// The error of a failed call. It never contains a token or a signed URL, so it is safe to log.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    problem: Option<(Problem, Bytes)>,
    findings: Vec<Finding>,
    retry_after: Option<Duration>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Details {
            kind,
            message,
            problem: None,
            findings: Vec::new(),
            retry_after: None,
        }))
    }

    /// Converts an error reply from the gateway, or from a proxy in front of it.
    pub(crate) fn from_reply(
        origin: &str,
        status: StatusCode,
        retry_after: Option<Duration>,
        body: Bytes,
    ) -> Self {
        let error = match serde_json::from_slice::<Problem>(&body) {
            Ok(problem) => {
                let kind = match problem.code {
                    Code::NotPublished => ErrorKind::NotPublished,
                    Code::FetchFailed => ErrorKind::Source,
                    _ => kind_of(status),
                };
                let Problem { detail, code, request_id, .. } = &problem;
                let mut error =
                    Self::new(kind, printable(&format!("{detail} ({code}, request {request_id})")));
                error.0.findings.clone_from(&problem.findings);
                error.0.problem = Some((problem, body));
                error
            }
            Err(_) => Self::new(
                kind_of(status),
                format!("{origin} answered HTTP {status}, and not as pubgate does"),
            ),
        };
        error.after(retry_after)
    }

    pub(crate) fn after(mut self, retry_after: Option<Duration>) -> Self {
        self.0.retry_after = retry_after;
        self
    }

    /// The kind of error, which says what the caller should do next.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The problem details that the gateway sent, if any.
    pub fn problem(&self) -> Option<&Problem> {
        self.0.problem.as_ref().map(|(problem, _)| problem)
    }

    /// The problem details parsed as `T`, for the fields that some codes add to a [`Problem`].
    pub fn problem_as<T: serde::de::DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice(&self.0.problem.as_ref()?.1).ok()
    }

    /// With [`ErrorKind::InvalidCatalog`]: the rules that the catalog breaks.
    pub fn findings(&self) -> &[Finding] {
        &self.0.findings
    }

    /// How long the gateway asked callers to wait before retrying.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.retry_after
    }
}

pub(crate) fn kind_of(status: StatusCode) -> ErrorKind {
    match status.as_u16() {
        401 | 403 => ErrorKind::Denied,
        409 => ErrorKind::Conflict,
        413 => ErrorKind::TooLarge,
        422 => ErrorKind::InvalidCatalog,
        408 | 429 | 500.. => ErrorKind::Unavailable,
        _ => ErrorKind::InvalidRequest,
    }
}

/// Escapes the control characters in text from another program, so that the text cannot control a
/// terminal or forge a log line.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() {
            shown.extend(character.escape_default())
        } else {
            shown.push(character)
        }
    }
    shown
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { kind, message, findings, .. } = &*self.0;
        f.debug_struct("Error")
            .field("kind", kind)
            .field("message", message)
            .field("findings", findings)
            .finish()
    }
}

impl std::error::Error for Error {}

impl From<FetchError> for Error {
    fn from(error: FetchError) -> Self {
        let kind = match &error {
            error if error.is_transient() => ErrorKind::Unavailable,
            FetchError::Refused(_) => ErrorKind::InvalidRequest,
            FetchError::TooLarge { .. } => ErrorKind::TooLarge,
            _ => ErrorKind::Source,
        };
        Self::new(kind, error.to_string())
    }
}

impl From<InvalidIdentity> for Error {
    fn from(error: InvalidIdentity) -> Self {
        Self::new(ErrorKind::InvalidRequest, error.to_string())
    }
}

impl From<pubgate_catalog::Invalid> for Error {
    fn from(invalid: pubgate_catalog::Invalid) -> Self {
        let mut error = Self::new(ErrorKind::InvalidCatalog, printable(&invalid.to_string()));
        error.0.findings = invalid.findings.iter().map(Finding::from).collect();
        error
    }
}
