//! What a key's record says. These are stored formats: every later release reads them, so a field
//! may be added with a default, and none may change its meaning. No record holds a signed URL.

use std::time::Duration;

use chrono::{DateTime, Utc};
use pubgate_openapi::{Counts, Identity};
use pubgate_storage::{Key, Record, StoreError};
use serde::{Deserialize, Serialize};

use super::{Error, Manager, Target};

/// The state of one key.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub(super) enum Entry {
    Live(Manifest),
    Retired(Tombstone),
    /// The collector is about to delete this record, so nobody may write it before `until`.
    Reaping {
        until: DateTime<Utc>,
    },
}

/// One generation of a publication.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Manifest {
    pub(super) manifest_id: String,
    pub(super) identity: Identity,
    pub(super) contents: Contents,
    pub(super) object: StoredObject,
    pub(super) published_at: DateTime<Utc>,
    pub(super) retain_until: DateTime<Utc>,
}

/// What validation learned about an envelope.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Contents {
    pub(super) sha256: String,
    pub(super) raw_size: u64,
    pub(super) catalog_version: i64,
    pub(super) etag: Option<String>,
    pub(super) counts: Counts,
    pub(super) required_profiles: Vec<String>,
}

/// An envelope in the store, as one zstd frame.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct StoredObject {
    pub(super) name: Key,
    pub(super) size: u64,
}

/// What is left of a generation that is no longer served.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Tombstone {
    pub(super) reason: Reason,
    pub(super) manifest_id: String,
    pub(super) identity: Identity,
    pub(super) sha256: String,
    pub(super) published_at: DateTime<Utc>,
    pub(super) retired_at: DateTime<Utc>,
    /// The generation's own; until then a resent commit of it has to find this tombstone.
    pub(super) retain_until: DateTime<Utc>,
}

/// The only grounds on which a generation is retired.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Reason {
    Invalidated,
    Expired,
    Damaged,
}

impl Entry {
    pub(super) fn manifest(&self) -> Option<&Manifest> {
        match self {
            Self::Live(manifest) => Some(manifest),
            Self::Retired(_) | Self::Reaping { .. } => None,
        }
    }
}

impl Manifest {
    /// Whether a URL of it could still last for longer than `margin`.
    pub(super) fn is_retained(&self, now: DateTime<Utc>, margin: Duration) -> bool {
        now + margin < self.retain_until
    }

    pub(super) fn tombstone(&self, reason: Reason, now: DateTime<Utc>) -> Entry {
        Entry::Retired(Tombstone {
            reason,
            manifest_id: self.manifest_id.clone(),
            identity: self.identity.clone(),
            sha256: self.contents.sha256.clone(),
            published_at: self.published_at,
            retired_at: now,
            retain_until: self.retain_until,
        })
    }

    /// The target of this manifest, which must be the one that it is stored under.
    pub(super) fn target(&self, key: &str) -> Result<Target, Error> {
        let target = Target::new(self.identity.clone()).ok().filter(|target| target.key == key);
        let misplaced = || StoreError::Unreadable(format!("that of {key} names another identity"));
        Ok(target.ok_or_else(misplaced)?)
    }
}

impl Manager {
    /// The manifest in `record`, if it counts as published now.
    pub(super) fn published<'a>(&self, record: Option<&'a Record<Entry>>) -> Option<&'a Manifest> {
        let manifest = record?.body.manifest()?;
        manifest.is_retained(self.now(), self.settings.url_margin).then_some(manifest)
    }
}
