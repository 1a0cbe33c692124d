//! What the public listener says about a publication.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::Finding;

/// Describes one generation of a publication: the URL of its object, and the digest to check it by.
///
/// Anyone who has `url` can download the object, so `Debug` leaves it out.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Descriptor {
    /// SHA-256 of the identity, in hex.
    pub key: String,
    /// The id of this generation. An invalidation must name it.
    pub manifest_id: String,
    /// The identity's namespace.
    pub namespace: String,
    /// The identity's revision.
    pub revision: String,
    /// The version that the envelope carries.
    pub catalog_version: i64,
    /// The wire of the envelope.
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
    /// `url` works until this time.
    pub expires_at: DateTime<Utc>,
    /// The publication is kept until this time.
    pub retain_until: DateTime<Utc>,
    /// The number of catalog objects of each kind.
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

/// The number of catalog objects of each kind.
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
    /// The descriptor of the live generation.
    #[serde(flatten)]
    pub descriptor: Descriptor,
    /// Whether this call's commit won. It is not in the JSON: the status is 201 if so, and
    /// otherwise 200.
    #[serde(skip)]
    pub created: bool,
    /// True if the live generation holds a different envelope from the one sent. Otherwise absent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub diverged: bool,
    /// Warnings about the envelope that this call sent: things that a DuckDB client may not accept.
    #[serde(default)]
    pub warnings: Vec<Finding>,
}

/// Permission for one worker to build a catalog that is not yet published.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Lease {
    /// The lease's id. Send it as the query field `lease` to renew, release or publish.
    pub lease: String,
    /// The lease passes to a waiter at this time unless it is renewed.
    pub expires_at: DateTime<Utc>,
}
