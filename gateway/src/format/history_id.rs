//! Which history a request is about, and the names of its record and copies.

use pubgate_catalog::Wire;
use pubgate_openapi::{Identity, make};
use pubgate_storage::Key;
use sha2::{Digest, Sha256};

use super::{ScopeId, Target, paths};
use crate::error::Error;

/// Names one history: the applies of one namespace, scope and wire.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct HistoryId {
    pub(crate) namespace: String,
    pub(crate) scope: String,
    pub(crate) wire: Wire,
}

impl HistoryId {
    /// Checks the three parts by the same rules as an identity's.
    pub(crate) fn new(namespace: &str, scope: &str, wire: &str) -> Result<Self, Error> {
        Self::of(&Target::new(make!(Identity {
            namespace: namespace.to_owned(),
            revision: "any".to_owned(),
            wire: wire.to_owned(),
            scope: Some(scope.to_owned()),
        }))?)
    }

    /// The history in which `target` can be applied.
    pub(crate) fn of(target: &Target) -> Result<Self, Error> {
        let scope = target.identity.scope.clone().ok_or_else(|| {
            let detail = "plan and apply need a shared `scope`: an attachment has no history";
            Error::InvalidRequest(detail.to_owned())
        })?;
        Ok(Self { namespace: target.namespace().to_owned(), scope, wire: target.wire })
    }

    pub(crate) fn scope_id(&self) -> ScopeId {
        ScopeId { namespace: self.namespace.clone(), scope: self.scope.clone() }
    }

    /// Returns `<namespace>/<history>`, where `<history>` is a digest of the wire and the scope. A
    /// wire's name has no line break, so the hashed text is unambiguous.
    fn folder(&self) -> String {
        let digest = Sha256::digest(format!("pubgate.line.1\n{}\n{}", self.wire, self.scope));
        format!("{}/{}", paths::folder(&self.namespace), hex::encode(digest))
    }

    pub(crate) fn record_name(&self) -> Key {
        paths::history_record(&self.folder())
    }

    /// The name of the copy for entry `sequence`. No other entry can ever refer to that name.
    pub(crate) fn copy_name(&self, sequence: u64, stored_sha256: &str) -> Key {
        let folder = self.folder();
        paths::name(&format!("{}/{folder}/{sequence:010}-{stored_sha256}.arrow.zst", paths::COPIES))
    }
}
