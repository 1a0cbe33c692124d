//! The record of a publication.

use std::time::Duration;

use chrono::{DateTime, Utc};
use pubgate_openapi::{Counts, Identity};
use pubgate_storage::{Key, StoreError};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Target, paths};
use crate::error::Error;

/// The state of one key.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub(crate) enum PublicationRecord {
    Live(Generation),
    Retired(Tombstone),
    /// The collector is about to delete this record, so nobody may write it before `until`.
    Reaping {
        until: DateTime<Utc>,
    },
}

/// One generation of a publication.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Generation {
    pub(crate) manifest_id: String,
    pub(crate) identity: Identity,
    pub(crate) contents: Contents,
    pub(crate) object: StoredObject,
    pub(crate) published_at: DateTime<Utc>,
    /// The subject who published it. `None` in records that release 0.1.0 wrote.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) published_by: Option<String>,
    pub(crate) retain_until: DateTime<Utc>,
}

/// What validation learned about an envelope.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Contents {
    pub(crate) sha256: String,
    pub(crate) raw_size: u64,
    pub(crate) catalog_version: i64,
    pub(crate) etag: Option<String>,
    pub(crate) counts: Counts,
    pub(crate) required_profiles: Vec<String>,
}

/// An envelope in the store, as one zstd frame.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct StoredObject {
    pub(crate) name: Key,
    pub(crate) size: u64,
    /// Shows that the record still says what its writer verified about the object. `None` in
    /// records that release 0.1.0 wrote.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    checksum: Option<String>,
}

impl StoredObject {
    pub(crate) fn new(name: Key, size: u64) -> Self {
        Self { name, size, checksum: None }
    }

    /// Records that the bytes whose digest is in the object's name decompress to `contents`.
    pub(crate) fn verified_as(self, contents: &Contents) -> Self {
        Self { checksum: self.checksum_with(contents), ..self }
    }

    /// The digest of the stored bytes, if those bytes are known to decompress to `contents`.
    pub(crate) fn verified_digest(&self, contents: &Contents) -> Option<&str> {
        let is_intact = self.checksum.is_some() && self.checksum == self.checksum_with(contents);
        paths::digest_of_object(&self.name).filter(|_| is_intact)
    }

    fn checksum_with(&self, contents: &Contents) -> Option<String> {
        let Contents { sha256, raw_size, catalog_version, etag, .. } = contents;
        let facts = (paths::digest_of_object(&self.name)?, sha256, raw_size, catalog_version, etag);
        Some(hex::encode(Sha256::digest(serde_json::to_vec(&facts).ok()?)))
    }
}

/// The record of a retired generation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Tombstone {
    pub(crate) reason: Reason,
    pub(crate) manifest_id: String,
    pub(crate) identity: Identity,
    pub(crate) sha256: String,
    pub(crate) published_at: DateTime<Utc>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) published_by: Option<String>,
    pub(crate) retired_at: DateTime<Utc>,
    /// The generation's `retain_until`. The tombstone is kept until then, so that a resent commit
    /// cannot restore the generation.
    pub(crate) retain_until: DateTime<Utc>,
}

/// The only reasons for which a generation is retired.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reason {
    Invalidated,
    Expired,
    Damaged,
}

impl PublicationRecord {
    pub(crate) fn generation(&self) -> Option<&Generation> {
        match self {
            Self::Live(generation) => Some(generation),
            Self::Retired(_) | Self::Reaping { .. } => None,
        }
    }
}

impl Generation {
    /// Whether the generation has more than `margin` of its retention left, so that a usable URL
    /// can still be signed for it.
    pub(crate) fn is_retained(&self, now: DateTime<Utc>, margin: Duration) -> bool {
        now + margin < self.retain_until
    }

    pub(crate) fn tombstone(&self, reason: Reason, now: DateTime<Utc>) -> PublicationRecord {
        PublicationRecord::Retired(Tombstone {
            reason,
            manifest_id: self.manifest_id.clone(),
            identity: self.identity.clone(),
            sha256: self.contents.sha256.clone(),
            published_at: self.published_at,
            published_by: self.published_by.clone(),
            retired_at: now,
            retain_until: self.retain_until,
        })
    }

    /// Returns this generation's target. `key` is the key under which the record was found, and the
    /// call fails if the generation's identity hashes to a different one.
    pub(crate) fn target(&self, key: &str) -> Result<Target, Error> {
        let kinds = [Target::new, Target::rendering].into_iter();
        let target = kinds
            .filter_map(|kind| kind(self.identity.clone()).ok())
            .find(|target| target.key == key);
        let misplaced =
            || StoreError::Unreadable(format!("the record of {key} names another identity"));
        Ok(target.ok_or_else(misplaced)?)
    }
}
