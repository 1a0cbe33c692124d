//! Strict parsing of an [`Identity`] in a request. Unknown fields are rejected, because a misspelt
//! field would silently change the key. Replies and records still accept unknown fields.

use serde::{Deserialize, Deserializer};

use crate::Identity;

/// An identity as it appears in a request body. The namespace is empty if it is given only in the
/// URL's path.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StrictIdentity {
    #[serde(default)]
    namespace: String,
    revision: String,
    version: i64,
    wire: String,
    scope: Option<String>,
    attachment: Option<String>,
    issuer: Option<String>,
    subject: Option<String>,
    #[serde(default)]
    profiles: Vec<String>,
}

impl From<StrictIdentity> for Identity {
    fn from(given: StrictIdentity) -> Self {
        Self {
            namespace: given.namespace,
            revision: given.revision,
            version: given.version,
            wire: given.wire,
            scope: given.scope,
            attachment: given.attachment,
            issuer: given.issuer,
            subject: given.subject,
            profiles: given.profiles,
        }
    }
}

pub(crate) fn identity<'de, D: Deserializer<'de>>(json: D) -> Result<Identity, D::Error> {
    StrictIdentity::deserialize(json).map(Identity::from)
}

pub(crate) fn optional_identity<'de, D: Deserializer<'de>>(
    json: D,
) -> Result<Option<Identity>, D::Error> {
    Ok(Option::<StrictIdentity>::deserialize(json)?.map(Identity::from))
}
