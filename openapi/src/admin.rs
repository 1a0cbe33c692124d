//! Bodies of the internal listener. Requests refuse unknown fields, so that a misspelt `dry_run`
//! cannot turn into a real collection.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::{Counts, Identity, strict};

/// What to warm: exactly one of `namespace`, `identity` and `source`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct WarmRequest {
    /// Every live publication of this namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// One publication.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(deserialize_with = "strict::optional_identity")]
    pub identity: Option<Identity>,
    /// A worker named in the gateway's config, to pull from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// With `namespace`: the `next_cursor` of the page before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
}

/// One page of warming.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct WarmReport {
    /// One for each publication.
    pub results: Vec<WarmResult>,
    /// Null on the last page.
    pub next_cursor: Option<String>,
}

/// What warming did for one key.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct WarmResult {
    /// The publication's key.
    pub key: String,
    /// `warm`, `recovered`, `published`, `missing` or `failed`. New values may appear.
    #[cfg_attr(feature = "utoipa", schema(value_type = String))]
    pub outcome: WarmOutcome,
    /// The identity behind the key, unless its record could not be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub identity: Option<Identity>,
    /// With `failed`: why.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

/// The outcome of warming one key.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WarmOutcome {
    /// It was cached on this replica already.
    Warm,
    /// It was in the store, and is now verified and cached.
    Recovered,
    /// A new generation was committed.
    Published,
    /// Nothing live is published.
    #[default]
    Missing,
    /// It could not be warmed; see the detail.
    Failed,
    /// An outcome from a newer gateway.
    #[serde(untagged)]
    Other(String),
}

/// Copies a publication made by an upstream SDK into the gateway's store.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ImportRequest {
    /// The identity to publish it under. The gateway takes this on trust.
    #[serde(deserialize_with = "strict::identity")]
    pub identity: Identity,
    /// The manifest as the SDK wrote it.
    pub manifest: SdkManifest,
}

/// The parts of an upstream SDK's manifest that an import reads; the others are ignored.
#[derive(Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct SdkManifest {
    /// Where the object is. It must lie under one of `import.allowed_prefixes`.
    pub url: String,
    /// SHA-256 of the uncompressed envelope, in hex.
    pub sha256: String,
    /// Bytes in the uncompressed envelope.
    pub raw_size: u64,
    /// Bytes in the object.
    pub stored_size: u64,
    /// The version that the envelope carries.
    pub catalog_version: i64,
    /// The etag that the envelope carries.
    pub etag: Option<String>,
    /// Such as `vgi.v3`.
    pub protocol_name: String,
    /// Such as `3.0`.
    pub wire_revision: String,
    /// The SDK's hash of its wire contract.
    pub contract_hash: Option<String>,
    /// The SDK's codec revision.
    pub codec_revision: Option<String>,
    /// The version of the manifest's format. Only 1 is accepted.
    pub format_version: Option<u32>,
}

impl std::fmt::Debug for SdkManifest {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("SdkManifest").field("sha256", &self.sha256).finish_non_exhaustive()
    }
}

/// Retires one generation of one key.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct InvalidateRequest {
    /// The publication's namespace.
    pub namespace: String,
    /// Its key.
    #[cfg_attr(feature = "utoipa", schema(pattern = "^[0-9a-fA-F]{64}$"))]
    pub key: String,
    /// The generation to retire. A newer one is left alone.
    pub manifest_id: String,
    /// Also removes the history entries that hold the same envelope.
    #[serde(default)]
    pub withdraw: bool,
}

/// The answer to an invalidation.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct InvalidateReply {
    /// False if that generation was no longer the live one.
    pub invalidated: bool,
    /// With `withdraw`: how many history entries were removed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub withdrawn: Option<u64>,
}

/// One page of publications. A page may be short, or empty, without being the last.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct PublicationPage {
    /// In a stable order.
    pub publications: Vec<Publication>,
    /// Null on the last page.
    pub next_cursor: Option<String>,
}

/// A publication as operators see it: by readable identity, and with no URL.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Publication {
    /// SHA-256 of the identity, in hex.
    pub key: String,
    /// Its latest generation.
    pub manifest_id: String,
    /// The identity that it is published under.
    pub identity: Identity,
    /// `live`, `expired`, `invalidated` or `damaged`. New values may appear.
    #[cfg_attr(feature = "utoipa", schema(value_type = String))]
    pub state: PublicationState,
    /// SHA-256 of the uncompressed envelope, in hex.
    pub sha256: String,
    /// Bytes in the uncompressed envelope; 0 once retired.
    pub raw_size: u64,
    /// Bytes in its object; 0 once retired.
    pub stored_size: u64,
    /// The number of catalog objects of each kind; zeros once retired.
    pub counts: Counts,
    /// When this generation was committed.
    pub published_at: DateTime<Utc>,
    /// When it expires, or when it expired or was retired.
    pub retain_until: DateTime<Utc>,
    /// The subject who published it. Absent if release 0.1.0 did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub published_by: Option<String>,
    /// If its envelope is its scope's hosted catalog: the number of that history entry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hosted_as: Option<u64>,
}

/// Whether a publication is served.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PublicationState {
    /// It is served.
    #[default]
    Live,
    /// Its retention period has ended.
    Expired,
    /// An operator retired it.
    Invalidated,
    /// The store showed its object missing or damaged.
    Damaged,
    /// A state from a newer gateway.
    #[serde(untagged)]
    Other(String),
}

/// Runs one page of the collector.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct GcRequest {
    /// Counts what would be removed, and changes nothing.
    pub dry_run: bool,
    /// The `next_cursor` of the page before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
}

/// What one page of the collector removed, or would remove.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct GcReport {
    /// Whether this was a dry run, which changed nothing.
    pub dry_run: bool,
    /// Objects whose expiry date had passed.
    pub objects: u64,
    /// Objects that belonged to history entries which are no longer kept.
    pub history_copies: u64,
    /// Bytes in those objects and copies.
    pub bytes: u64,
    /// Expired records of shared scopes, each replaced by a tombstone.
    pub tombstoned: u64,
    /// Expired attachment records.
    pub records: u64,
    /// Expired leases.
    pub leases: u64,
    /// Records that could not be understood, and were left as they are.
    pub unreadable: u64,
    /// Keys that the store would not list, read, write or delete. The run goes on past them, and
    /// then answers its last page with 503.
    #[serde(default)]
    pub failed: u64,
    /// The errors of the first ten of those keys.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<String>,
    /// Null on the last page.
    pub next_cursor: Option<String>,
}

impl GcReport {
    /// Adds the counts of the next page to this report, and replaces the cursor with that page's.
    pub fn absorb(&mut self, page: Self) {
        self.dry_run = page.dry_run;
        self.objects += page.objects;
        self.history_copies += page.history_copies;
        self.bytes += page.bytes;
        self.tombstoned += page.tombstoned;
        self.records += page.records;
        self.leases += page.leases;
        self.unreadable += page.unreadable;
        self.failed += page.failed;
        self.failures.extend(page.failures);
        self.failures.truncate(10);
        self.next_cursor = page.next_cursor;
    }
}

/// Checks one page of a store: first its publications, then its histories, then its leases.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct VerifyRequest {
    /// The namespace to verify. By default, every namespace that the token may access.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// Mends what can be mended without a guess.
    pub repair: bool,
    /// The `next_cursor` of the page before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
}

/// What one page of verification found.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct VerifyReport {
    /// Publications examined.
    pub checked: u64,
    /// Histories examined, each with the copies of its entries.
    #[serde(default)]
    pub histories: u64,
    /// Leases examined.
    #[serde(default)]
    pub leases: u64,
    /// What is damaged.
    pub damaged: Vec<Damage>,
    /// Null on the last page.
    pub next_cursor: Option<String>,
}

/// Something in the store that cannot be used.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Damage {
    /// `object`, `object_headers`, `record`, `history`, `history_copy`, `lease`, `rendering`,
    /// `attachments` or `revocations`. New values may appear.
    #[serde(default)]
    pub kind: String,
    /// Its namespace. This and `key` are empty for `attachments` and `revocations`.
    pub namespace: String,
    /// Its key or, for an unreadable history, the digest in that history's path.
    pub key: String,
    /// Its generation, unless the record itself is unreadable.
    pub manifest_id: Option<String>,
    /// What is wrong.
    pub detail: String,
    /// Whether it was mended, or retired so that it is built again.
    pub repaired: bool,
}

/// Implements `Display` as the value's spelling in JSON.
macro_rules! display_as_json_text {
    ($($type:ty),*) => {$(
        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.serialize(f)
            }
        }
    )*};
}
display_as_json_text!(WarmOutcome, PublicationState);
