//! A generation's descriptor, with its replies encoded once so that a warm request only copies them.

use std::sync::Arc;

use bytes::Bytes;
use chrono::{DateTime, Utc};
use pubgate_openapi::{Descriptor, Identity, make};
use pubgate_storage::{Key, Location, Record};
use secrecy::ExposeSecret;
use sha2::{Digest, Sha256};

use crate::format::{Contents, Generation, PublicationRecord, StoredObject, Target};

/// A verified generation with one signed URL, and its pre-encoded replies.
pub(crate) struct CachedDescriptor {
    pub(crate) descriptor: Descriptor,
    pub(crate) json: Bytes,
    /// The HTTP entity tag of `json`, quotes included.
    pub(crate) entity_tag: String,
    pointer: Bytes,
    pub(super) target: Target,
    pub(super) generation: Generation,
    pub(super) record: Record<PublicationRecord>,
    pub(super) record_name: Key,
    pub(super) issued_at: DateTime<Utc>,
}

impl CachedDescriptor {
    /// `generation` must be the body of `record`.
    pub(super) fn new(
        target: &Target,
        generation: &Generation,
        record: &Record<PublicationRecord>,
        location: &Location,
        now: DateTime<Utc>,
    ) -> Arc<Self> {
        let descriptor = describe(target, generation, location);
        let json = serde_json::to_vec(&descriptor).expect("a descriptor is plain data");
        Arc::new(Self {
            entity_tag: format!("\"{}\"", hex::encode(&Sha256::digest(&json)[..16])),
            pointer: pubgate_catalog::reply::pointer(&descriptor.url, &descriptor.sha256).into(),
            json: json.into(),
            descriptor,
            target: target.clone(),
            generation: generation.clone(),
            record: record.clone(),
            record_name: target.record_name(),
            issued_at: now,
        })
    }

    /// Estimates the memory that this entry uses in the cache. The identity is stored three times,
    /// and the descriptor twice.
    pub(super) fn memory(&self) -> u64 {
        const FIXED: usize = 3 << 10;
        let Identity { revision, scope, issuer, subject, profiles, .. } = &self.target.identity;
        let texts =
            [scope, issuer, subject].into_iter().flatten().chain([revision]).chain(profiles);
        let identity: usize = texts.map(String::len).sum();
        (FIXED + 3 * identity + 2 * self.json.len() + self.pointer.len()) as u64
    }

    pub(crate) fn target(&self) -> &Target {
        &self.target
    }

    pub(crate) fn generation(&self) -> &Generation {
        &self.generation
    }

    /// The RPC reply for a client that holds the catalog etag `if_none_match`.
    pub(crate) fn reply(&self, if_none_match: Option<&str>) -> Bytes {
        let Descriptor { etag, catalog_version, .. } = &self.descriptor;
        match if_none_match.filter(|held| Some(*held) == etag.as_deref()) {
            Some(etag) => pubgate_catalog::reply::not_modified(*catalog_version, etag).into(),
            None => self.pointer.clone(),
        }
    }
}

/// The descriptor of `generation` at `location`.
pub(crate) fn describe(
    target: &Target,
    generation: &Generation,
    location: &Location,
) -> Descriptor {
    let Contents { sha256, raw_size, catalog_version, etag, counts, required_profiles } =
        generation.contents.clone();
    let StoredObject { size: stored_size, .. } = generation.object;
    make!(Descriptor {
        key: target.key.clone(),
        manifest_id: generation.manifest_id.clone(),
        namespace: target.identity.namespace.clone(),
        revision: target.identity.revision.clone(),
        catalog_version,
        wire: target.wire.to_string(),
        etag,
        sha256,
        raw_size,
        stored_size,
        content_encoding: "zstd".to_owned(),
        url: location.url.expose_secret().to_owned(),
        expires_at: location.expires_at.min(generation.retain_until),
        retain_until: generation.retain_until,
        counts,
        required_profiles,
    })
}
