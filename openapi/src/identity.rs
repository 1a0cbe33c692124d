//! The fields that name a publication. Two callers share a publication exactly when their
//! identities are equal, with `profiles` compared as a set.

use std::fmt;

use pubgate_catalog::Wire;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const MAX_NAMESPACE_BYTES: usize = 128;
const MAX_TEXT_BYTES: usize = 512;
const MAX_PROFILES: usize = 64;
const MAX_PROFILE_BYTES: usize = 128;

/// Names one snapshot of one catalog, as seen by one audience.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Identity {
    /// The catalog, and the unit of access.
    #[cfg_attr(
        feature = "utoipa",
        schema(pattern = "^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$", example = "shop")
    )]
    pub namespace: String,
    /// The publisher's label for this state of the catalog: any text of 1 to 512 bytes.
    #[cfg_attr(feature = "utoipa", schema(min_length = 1, max_length = 512))]
    pub revision: String,
    /// The catalog version, which must equal the envelope's.
    pub version: i64,
    /// The wire: a VGI protocol and its version.
    #[cfg_attr(feature = "utoipa", schema(example = "vgi.v3/3.2"))]
    pub wire: String,
    /// A shared visibility scope, all of whose callers see the same metadata.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,
    /// In place of `scope`: the SHA-256 of an attachment handle, in hex.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attachment: Option<String>,
    /// With `attachment`: the issuer of its owner's token. The public listener takes it from the
    /// caller's token.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub issuer: Option<String>,
    /// With `attachment`: the subject of its owner's token. The public listener takes it from the
    /// caller's token.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// The negotiated capability profiles, where contents depend on them. Order is ignored.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub profiles: Vec<String>,
}

/// Why an [`Identity`] or a namespace is malformed; the text names the field and the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidIdentity(String);

impl Identity {
    /// An identity that all callers in `scope` share.
    pub fn shared(
        namespace: impl Into<String>,
        revision: impl Into<String>,
        version: i64,
        wire: Wire,
        scope: impl Into<String>,
    ) -> Self {
        Self {
            namespace: namespace.into(),
            revision: revision.into(),
            version,
            wire: wire.to_string(),
            scope: Some(scope.into()),
            ..Self::default()
        }
    }

    /// Creates an identity that is private to the attachment with this `handle`. Call
    /// [`Self::in_scope`] to share it instead.
    pub fn attached(
        namespace: impl Into<String>,
        revision: impl Into<String>,
        version: i64,
        wire: Wire,
        handle: &[u8],
    ) -> Self {
        Self {
            scope: None,
            attachment: Some(hex::encode(Sha256::digest(handle))),
            ..Self::shared(namespace, revision, version, wire, "")
        }
    }

    /// Makes this identity shared within `scope`. With `None`, returns it unchanged.
    #[must_use]
    pub fn in_scope(self, scope: Option<&str>) -> Self {
        match scope {
            Some(scope) => Self {
                scope: Some(scope.to_owned()),
                attachment: None,
                issuer: None,
                subject: None,
                ..self
            },
            None => self,
        }
    }

    /// Sets the negotiated capability profiles. Identities with different profiles are different
    /// publications.
    #[must_use]
    pub fn with_profiles(self, profiles: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let mut profiles: Vec<String> = profiles.into_iter().map(Into::into).collect();
        profiles.sort_unstable();
        profiles.dedup();
        Self { profiles, ..self }
    }

    /// Sets the owner of the attachment. Calls to the internal listener require it.
    #[must_use]
    pub fn owned_by(self, issuer: impl Into<String>, subject: impl Into<String>) -> Self {
        Self { issuer: Some(issuer.into()), subject: Some(subject.into()), ..self }
    }

    /// The query fields that carry this identity to the public listener.
    pub fn query(&self) -> Vec<(&'static str, String)> {
        let profiles = (!self.profiles.is_empty()).then(|| self.profiles.join(","));
        [
            ("revision", Some(self.revision.clone())),
            ("version", Some(self.version.to_string())),
            ("wire", Some(self.wire.clone())),
            ("scope", self.scope.clone()),
            ("attachment", self.attachment.clone()),
            ("profiles", profiles),
        ]
        .into_iter()
        .filter_map(|(name, value)| Some((name, value?)))
        .collect()
    }

    /// Validates every field except an attachment's owner, and returns the parsed wire.
    pub fn validate(&self) -> Result<Wire, InvalidIdentity> {
        validate_namespace(&self.namespace)?;
        validate_text("revision", &self.revision)?;
        match (&self.scope, &self.attachment) {
            (Some(_), None) if self.issuer.is_some() || self.subject.is_some() => {
                return invalid("`issuer` and `subject` belong to an `attachment`, not a `scope`");
            }
            (Some(scope), None) => validate_text("scope", scope)?,
            (None, Some(attachment)) if is_sha256_hex(attachment) => {}
            (None, Some(_)) => {
                return invalid("`attachment` must be 64 hex digits: the SHA-256 of the handle");
            }
            _ => return invalid("give exactly one of `scope` and `attachment`"),
        }
        let is_name = |name: &String| {
            (1..=MAX_PROFILE_BYTES).contains(&name.len())
                && name.bytes().all(|byte| byte.is_ascii_graphic() && byte != b',')
        };
        if self.profiles.len() > MAX_PROFILES || !self.profiles.iter().all(is_name) {
            return invalid(format!(
                "`profiles` takes at most {MAX_PROFILES} names such as \
                 vgi.constraint.records.read.v1, separated by commas"
            ));
        }
        self.wire.parse().or_else(|cause| invalid(format!("`wire`: {cause}")))
    }
}

/// Formats the identity as one readable line, with caller-supplied text quoted and escaped.
impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { namespace, revision, version, wire, .. } = self;
        let (namespace, wire) = (namespace.escape_debug(), wire.escape_debug());
        write!(f, "{namespace} revision {revision:?} version {version} ({wire})")?;
        if let Some(scope) = &self.scope {
            write!(f, " in scope {scope:?}")?;
        }
        if let Some(attachment) = &self.attachment {
            write!(f, " for attachment {:.12}", attachment.escape_debug().to_string())?;
        }
        if let Some(subject) = &self.subject {
            write!(f, " of {subject:?}")?;
        }
        Ok(())
    }
}

/// Checks that `namespace` matches `[A-Za-z0-9][A-Za-z0-9._-]{0,127}`.
pub fn validate_namespace(namespace: &str) -> Result<(), InvalidIdentity> {
    let well_formed = namespace.len() <= MAX_NAMESPACE_BYTES
        && namespace.starts_with(|first: char| first.is_ascii_alphanumeric())
        && namespace.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    if well_formed {
        return Ok(());
    }
    invalid(format!(
        "`namespace` must be 1 to {MAX_NAMESPACE_BYTES} ASCII letters, digits, '.', '_' or '-', \
         beginning with a letter or digit"
    ))
}

/// Whether `text` is 64 hex digits, in either case.
pub fn is_sha256_hex(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn validate_text(field: &str, text: &str) -> Result<(), InvalidIdentity> {
    if (1..=MAX_TEXT_BYTES).contains(&text.len()) {
        return Ok(());
    }
    invalid(format!("`{field}` must be 1 to {MAX_TEXT_BYTES} bytes long, not {}", text.len()))
}

fn invalid<T>(message: impl Into<String>) -> Result<T, InvalidIdentity> {
    Err(InvalidIdentity(message.into()))
}
