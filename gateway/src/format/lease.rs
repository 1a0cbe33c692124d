//! The record of a build lease.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

/// The state of one key's lease.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub(crate) enum LeaseRecord {
    Held {
        lease: String,
        expires_at: DateTime<Utc>,
        /// The write id of the publication's record when the lease was granted. The lease ends when
        /// that record changes.
        basis: Option<String>,
    },
    Released {
        released_at: DateTime<Utc>,
    },
    /// The collector is about to delete this record, so nobody may write it before `until`.
    Reaping {
        until: DateTime<Utc>,
    },
}

impl LeaseRecord {
    pub(crate) fn is_held_as(&self, id: &str) -> bool {
        matches!(self, Self::Held { lease, .. } if lease == id)
    }

    /// Whether this record prevents a new lease. `write_id` is the current write id of the
    /// publication's record.
    pub(crate) fn blocks_others(&self, now: DateTime<Utc>, write_id: Option<&str>) -> bool {
        match self {
            Self::Held { expires_at, basis, .. } => {
                now < *expires_at && basis.as_deref() == write_id
            }
            Self::Released { .. } => false,
            Self::Reaping { until } => now < *until,
        }
    }

    /// The time from which this record has no effect.
    pub(crate) fn ends_at(&self) -> DateTime<Utc> {
        let (Self::Held { expires_at: end, .. }
        | Self::Released { released_at: end }
        | Self::Reaping { until: end }) = self;
        *end
    }
}
