//! What the public listener says about a publication.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::Finding;

/// Where a published envelope is, and how to know it.
///
/// `url` authorizes itself, so `Debug` leaves it out.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Descriptor {
    /// SHA-256 of the identity, in hex.
    pub key: String,
    /// This generation of the key. Invalidation names it.
    pub manifest_id: String,
    /// The identity's namespace.
    pub namespace: String,
    /// The identity's source revision.
    pub revision: String,
    /// The version that the envelope carries.
    pub catalog_version: i64,
    /// The wire revision of the envelope.
    pub wire: String,
    /// The catalog's own etag, if it has one.
    #[cfg_attr(feature = "utoipa", schema(required))]
    pub etag: Option<String>,
    /// SHA-256 of the uncompressed envelope, in hex.
    pub sha256: String,
    /// Bytes in the uncompressed envelope.
    pub raw_size: u64,
    /// Bytes in the object that `url` serves.
    pub stored_size: u64,
    /// How that object is compressed.
    #[cfg_attr(feature = "utoipa", schema(example = "zstd"))]
    pub content_encoding: String,
    /// A signed URL of the object. Send no token to it, and keep it out of logs.
    pub url: String,
    /// `url` works until then.
    pub expires_at: DateTime<Utc>,
    /// The publication is kept until then.
    pub retain_until: DateTime<Utc>,
    /// Rows in each category.
    pub counts: Counts,
    /// Capability profiles that a reader must have selected.
    pub required_profiles: Vec<String>,
}

impl std::fmt::Debug for Descriptor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Descriptor")
            .field("key", &self.key)
            .field("manifest_id", &self.manifest_id)
            .field("namespace", &self.namespace)
            .field("revision", &self.revision)
            .field("sha256", &self.sha256)
            .field("expires_at", &self.expires_at)
            .finish_non_exhaustive()
    }
}

/// Rows in each of a catalog's six categories.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Counts {
    /// Schemas, nested ones included.
    pub schemas: u64,
    /// Tables.
    pub tables: u64,
    /// Views.
    pub views: u64,
    /// Functions, one for each overload.
    pub functions: u64,
    /// Macro families.
    pub macros: u64,
    /// Indexes.
    pub indexes: u64,
}

impl From<&pubgate_catalog::Counts> for Counts {
    fn from(counts: &pubgate_catalog::Counts) -> Self {
        let pubgate_catalog::Counts { schemas, tables, views, functions, macros, indexes, .. } =
            *counts;
        Self { schemas, tables, views, functions, macros, indexes }
    }
}

/// The answer to a publication or an import: the live descriptor, whoever's commit won.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Published {
    /// The winner's descriptor.
    #[serde(flatten)]
    pub descriptor: Descriptor,
    /// Whether this call's commit won. It travels as the status: 201, or else 200.
    #[serde(skip)]
    pub created: bool,
    /// Present and true when the winner published other bytes under the same identity.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub diverged: bool,
    /// What a DuckDB client may not accept in the bytes that this call sent.
    #[serde(default)]
    pub warnings: Vec<Finding>,
}

/// The turn to build a catalog that nobody has published yet.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Lease {
    /// Send this as query `lease` to renew, give up or publish.
    pub lease: String,
    /// The lease passes to a waiter at this time unless it is renewed.
    pub expires_at: DateTime<Utc>,
}
