//! Bodies for purging a namespace and revoking tokens.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

/// Removes some or all of what a namespace holds.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct PurgeRequest {
    /// The namespace to remove.
    pub namespace: String,
    /// Counts everything that would be removed, and changes nothing.
    #[serde(default)]
    pub dry_run: bool,
}

/// What one call of purge removed, or what a dry run found.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct PurgeReport {
    /// Histories, each with all its entries.
    pub histories: u64,
    /// The records of publications and renderings, live or ended.
    pub records: u64,
    /// Leases.
    pub leases: u64,
    /// Objects and history copies.
    pub objects: u64,
    /// Bytes in those objects and copies.
    pub bytes: u64,
    /// False if the call has to be repeated to remove the rest.
    pub done: bool,
}

impl PurgeReport {
    /// Adds the counts of the next call to this report, and copies its `done`.
    pub fn absorb(&mut self, next: &Self) {
        self.histories += next.histories;
        self.records += next.records;
        self.leases += next.leases;
        self.objects += next.objects;
        self.bytes += next.bytes;
        self.done = next.done;
    }
}

/// Revokes tokens by exactly one of `id` and `subject`, or takes such a revocation back.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RevokeRequest {
    /// The tokens' `iss`. By default, `pubgate`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issuer: Option<String>,
    /// One token's `jti`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// A `sub`. Its tokens that were issued until now are revoked, and so are any without `iat`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// Removes the revocation instead.
    pub undo: bool,
}

/// The revocation of one token, or of a subject's tokens.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Revocation {
    /// The tokens' `iss`.
    pub issuer: String,
    /// The token's `jti`, unless this revokes a subject.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The subject, whose tokens from after `revoked_at` are accepted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// When it was revoked.
    pub revoked_at: DateTime<Utc>,
    /// The subject who revoked it.
    pub revoked_by: String,
}

/// Every revocation in force.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Revocations {
    /// Oldest first.
    pub revocations: Vec<Revocation>,
}
