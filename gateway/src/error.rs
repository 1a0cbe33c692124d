//! The errors of the gateway's services. Each message is written for the caller, and none holds a
//! token or a signed URL.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use pubgate_catalog::{Finding, Rule};
use pubgate_openapi::{Blocker, InvalidIdentity, Plan, make};
use pubgate_storage::StoreError;

/// A refused request or a failure. It is cloned for every caller who shared the failed work.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{0}")]
    InvalidRequest(String),
    #[error("nothing is published under this identity; build the catalog and publish it")]
    NotPublished,
    #[error("{0}")]
    NotApplied(&'static str),
    #[error("the plan no longer holds, and nothing was written; see `blockers`, and plan again")]
    StalePlan(Arc<[Blocker]>),
    #[error("nothing was written; to accept the steps in `blockers`, put their ids in `allow`")]
    PlanBlocked(Arc<[Blocker]>),
    #[error("the {what} is larger than `{setting}`, {limit} bytes; publish a smaller catalog")]
    TooLarge { what: &'static str, setting: &'static str, limit: u64 },
    #[error(
        "the namespace stores {used} bytes, and {more} more would pass its quota of {limit}; ask for \
         a higher `quotas.stored_bytes`, or make room by letting publications expire"
    )]
    OverQuota { used: u64, more: u64, limit: u64 },
    #[error("send `Content-Encoding` zstd, gzip or none at all")]
    UnsupportedEncoding,
    #[error("the body {0}; send it again")]
    UploadTimeout(String),
    #[error("the catalog is invalid: {}", summary(.0))]
    InvalidCatalog(Arc<[Finding]>),
    #[error("{cause}; try again shortly")]
    Busy { cause: &'static str, retry_after: Duration },
    #[error("{0}")]
    FetchFailed(String),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("the gateway failed at this request; its log has the cause")]
    Internal,
}

impl Error {
    pub(crate) fn busy(cause: &'static str) -> Self {
        Self::Busy { cause, retry_after: Duration::from_secs(1) }
    }

    /// Logs `cause`, which the caller is not shown.
    pub(crate) fn internal(cause: impl Display) -> Self {
        tracing::error!(%cause, "an internal error");
        Self::Internal
    }

    /// Logs the system's reason for refusing an allocation.
    pub(crate) fn out_of_memory(cause: std::io::Error) -> Self {
        tracing::error!(%cause, "cannot allocate memory for an envelope");
        Self::busy("the gateway is short of memory")
    }

    /// The error of a conditional write that lost its race on every attempt.
    pub(crate) fn contended() -> Self {
        Self::busy("other writers keep changing this record")
    }

    /// The error for a store whose signed URLs expire too soon, for example because its credentials
    /// are about to expire.
    pub(crate) fn short_lived_urls() -> Self {
        Self::unavailable("its URLs expire within `urls.margin`".to_owned())
    }

    pub(crate) fn invalid_catalog(rule: Rule, message: String) -> Self {
        Self::InvalidCatalog([Finding::new(rule, message)].into())
    }

    /// Returns an error that lists every reason why `plan` cannot be applied, given what the caller
    /// expects and allows. Returns `None` if the plan can be applied.
    pub(crate) fn of_plan(
        plan: &Plan,
        expected_sequence: Option<u64>,
        expected_sha256: Option<&str>,
        allow: &[String],
    ) -> Option<Self> {
        let blocker = |reason: &str, message| make!(Blocker { reason: reason.to_owned(), message });
        let mut blockers = Vec::new();
        if let Some((found, expected)) = plan.expected_sequence.zip(expected_sequence)
            && found != expected
        {
            let message = format!("the history is at sequence {found}, not {expected}");
            blockers.push(blocker("stale_sequence", message));
        }
        if let Some((found, expected)) = plan.sha256.as_ref().zip(expected_sha256)
            && found != expected
        {
            let message = format!("the revision's contents have digest {found}, not {expected}");
            blockers.push(blocker("stale_sha256", message));
        }
        let is_stale = !blockers.is_empty();
        blockers.extend(plan.blocked(allow).map(|step| {
            let mut blocker = blocker("not_allowed", format!("{} is {}", step.id, step.class));
            (blocker.id, blocker.step) = (Some(step.id.clone()), Some(step.clone()));
            blocker
        }));
        match blockers.is_empty() {
            true => None,
            false if is_stale => Some(Self::StalePlan(blockers.into())),
            false => Some(Self::PlanBlocked(blockers.into())),
        }
    }

    pub(crate) fn unavailable(cause: String) -> Self {
        StoreError::Unavailable(cause).into()
    }

    /// Whether the same request may succeed later.
    pub(crate) fn is_transient(&self) -> bool {
        matches!(
            self,
            Self::Busy { .. }
                | Self::Store(StoreError::Unavailable(_) | StoreError::OutcomeUnknown(_))
        )
    }
}

impl From<InvalidIdentity> for Error {
    fn from(cause: InvalidIdentity) -> Self {
        Self::InvalidRequest(cause.to_string())
    }
}

impl From<pubgate_catalog::Invalid> for Error {
    fn from(invalid: pubgate_catalog::Invalid) -> Self {
        Self::InvalidCatalog(invalid.findings.into())
    }
}

fn summary(findings: &[Finding]) -> String {
    match findings {
        [] => "it breaks a rule".to_owned(),
        [only] => format!("{only}; correct it and publish again"),
        [first, rest @ ..] => {
            format!(
                "{first}; correct this and {} more in `findings`, and publish again",
                rest.len()
            )
        }
    }
}
