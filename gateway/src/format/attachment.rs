//! The record that stores one bucket of a proxied worker's attachments. Its strings are keyed
//! digests, never the original values.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

/// The state of one bucket of a worker's attachments.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub(crate) enum AttachmentRecord {
    Live {
        attachments: Vec<Attachment>,
    },
    /// The collector is about to delete this record, so nobody may write it before `until`.
    Reaping {
        until: DateTime<Utc>,
    },
}

/// What the proxy remembers about one attach.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Attachment {
    pub(crate) handle: String,
    /// The digest of the credentials that the caller attached with.
    pub(crate) caller: String,
    /// The digest of the catalog's name.
    pub(crate) catalog: String,
    /// The digest of the attach request and of what the worker resolved it to.
    pub(crate) request: String,
    pub(crate) expires_at: DateTime<Utc>,
}

impl AttachmentRecord {
    pub(crate) fn attachments(&self) -> &[Attachment] {
        match self {
            Self::Live { attachments } => attachments,
            Self::Reaping { .. } => &[],
        }
    }

    /// The time from which this record has no effect.
    pub(crate) fn ends_at(&self) -> DateTime<Utc> {
        match self {
            Self::Live { attachments } => {
                attachments.iter().map(|it| it.expires_at).max().unwrap_or_default()
            }
            Self::Reaping { until } => *until,
        }
    }
}
