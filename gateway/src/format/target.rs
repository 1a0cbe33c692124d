//! A validated identity and its key. Two identities have the same key only if they are equal apart
//! from the order of their profiles and the case of hex digits.

use pubgate_catalog::Wire;
use pubgate_openapi::Identity;
use pubgate_storage::Key;
use sha2::{Digest, Sha256};

use super::paths;
use crate::error::Error;

const MAX_OWNER_BYTES: usize = 1024;

/// The publication that a request is about.
#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub(crate) identity: Identity,
    pub(crate) wire: Wire,
    /// 64 lower-case hex digits.
    pub(crate) key: String,
    /// The subject to record as the publisher. `None` means the gateway itself.
    pub(crate) publisher: Option<String>,
    /// The folder of its record.
    folder: &'static str,
}

impl Target {
    /// Validates and normalizes `identity`. If it has an attachment, it must also name the
    /// attachment's owner.
    pub(crate) fn new(mut identity: Identity) -> Result<Self, Error> {
        let wire = identity.validate()?;
        if let Some(attachment) = &mut identity.attachment {
            attachment.make_ascii_lowercase();
            let named = |part: &Option<String>| {
                part.as_ref().is_some_and(|text| (1..=MAX_OWNER_BYTES).contains(&text.len()))
            };
            if !named(&identity.issuer) || !named(&identity.subject) {
                return Err(Error::InvalidRequest(format!(
                    "an `attachment` needs its owner's `issuer` and `subject`, each of 1 to \
                     {MAX_OWNER_BYTES} bytes"
                )));
            }
        }
        identity.profiles.sort_unstable();
        identity.profiles.dedup();
        Ok(Self {
            key: key_of("pubgate.key.1", &identity, wire),
            wire,
            identity,
            publisher: None,
            folder: paths::RECORDS,
        })
    }

    /// Returns the target of a rendering that the gateway makes for hosted clients. Its key and
    /// record differ from those of [`Self::new`], so no caller can publish or lease it.
    pub(crate) fn rendering(identity: Identity) -> Result<Self, Error> {
        let Self { identity, wire, .. } = Self::new(identity)?;
        Ok(Self {
            key: key_of("pubgate.rendering.1", &identity, wire),
            wire,
            identity,
            publisher: None,
            folder: paths::RENDERINGS,
        })
    }

    pub(crate) fn published_by(self, subject: &str) -> Self {
        Self { publisher: Some(subject.chars().take(256).collect()), ..self }
    }

    pub(crate) fn is_rendering(&self) -> bool {
        self.folder == paths::RENDERINGS
    }

    pub(crate) fn namespace(&self) -> &str {
        &self.identity.namespace
    }

    pub(crate) fn record_name(&self) -> Key {
        paths::record_in(self.folder, self.namespace(), &self.key)
    }
}

/// Computes the key by hashing each part of the identity with a length prefix. An absent part is
/// hashed as empty, which is unambiguous because no valid part is empty.
fn key_of(prefix: &str, identity: &Identity, wire: Wire) -> String {
    let Identity { namespace, revision, version, scope, attachment, issuer, subject, .. } =
        identity;
    let version = version.to_be_bytes();
    let required =
        [namespace.as_bytes(), revision.as_bytes(), &version[..], wire.as_str().as_bytes()];
    let optional = [scope, attachment, issuer, subject]
        .map(|part| part.as_deref().unwrap_or_default().as_bytes());
    let profiles = identity.profiles.iter().map(String::as_bytes);

    let mut hasher = Sha256::new_with_prefix(prefix);
    for part in required.into_iter().chain(optional).chain(profiles) {
        hasher.update((part.len() as u32).to_be_bytes());
        hasher.update(part);
    }
    hex::encode(hasher.finalize())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn key(identity: Identity) -> String {
        Target::new(identity).unwrap().key
    }

    #[test]
    fn identities_that_differ_in_any_part_have_different_keys() {
        let wire = Wire::REFERENCE;
        let attached = || Identity::attached("a", "bc", 1, wire, b"handle");
        let digest = attached().attachment.unwrap();
        let identities = [
            Identity::shared("a", "bc", 1, wire, "d"),
            Identity::shared("A", "bc", 1, wire, "d"),
            Identity::shared("ab", "c", 1, wire, "d"),
            Identity::shared("a", "b", 1, wire, "cd"),
            Identity::shared("a", "bc", 0, wire, "d"),
            Identity::shared("a", "bc", 1, "vgi.v3/3.0".parse().unwrap(), "d"),
            Identity::shared("a", "bc", 1, "vgi.v3/3.1".parse().unwrap(), "d"),
            Identity::shared("a", "bc", 1, wire, "d").with_profiles(["xy"]),
            Identity::shared("a", "bc", 1, wire, "d").with_profiles(["x", "y"]),
            Identity::shared("a", "bc", 1, wire, digest),
            attached().owned_by("i", "js"),
            attached().owned_by("ij", "s"),
        ];
        let count = identities.len();
        assert_eq!(identities.map(key).into_iter().collect::<BTreeSet<_>>().len(), count);
    }

    #[test]
    fn the_order_of_profiles_and_the_case_of_hex_digits_make_no_difference() {
        let mut plain = Identity::attached("a", "r", 1, Wire::REFERENCE, b"h").owned_by("i", "s");
        let mut varied = plain.clone();
        plain.profiles = vec!["x".into(), "y".into()];
        varied.profiles = vec!["y".into(), "x".into(), "y".into()];
        varied.attachment = varied.attachment.map(|digest| digest.to_uppercase());
        assert_eq!(key(plain), key(varied));
    }
}
