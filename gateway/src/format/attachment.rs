//! The record of a few attachments to a proxied worker. Every text in it is a keyed digest.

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

/// What one attach established.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Attachment {
    pub(crate) handle: String,
    /// Of the credentials that attached.
    pub(crate) caller: String,
    /// Of the catalog's name.
    pub(crate) catalog: String,
    /// Of the request, and of what the worker resolved it to.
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
