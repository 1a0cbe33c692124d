//! What has a `current` pointer, and the names of its record and copies in the store.

use pubgate_catalog::Wire;
use pubgate_openapi::{Identity, make};
use pubgate_storage::Key;
use sha2::{Digest, Sha256};

use crate::manager::{Error, Target, layout};

const POINTERS: &str = "pointers";
/// Below `objects/`, so that one bucket rule and one route cover all that URLs lead to.
pub(in crate::manager) const COPIES: &str = "objects/history";

/// A line of revisions: one namespace, scope and wire.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Line {
    pub(crate) namespace: String,
    pub(crate) scope: String,
    pub(crate) wire: Wire,
}

impl Line {
    /// Checks a caller's text by the rules of an identity.
    pub(crate) fn new(namespace: &str, scope: &str, wire: &str) -> Result<Self, Error> {
        Self::of(&Target::new(make!(Identity {
            namespace: namespace.to_owned(),
            revision: "any".to_owned(),
            wire: wire.to_owned(),
            scope: Some(scope.to_owned()),
        }))?)
    }

    /// The line in which `target` can be applied.
    pub(crate) fn of(target: &Target) -> Result<Self, Error> {
        let scope = target.identity.scope.clone().ok_or_else(|| {
            let detail = "plan and apply need a shared `scope`: an attachment has no history";
            Error::InvalidRequest(detail.to_owned())
        })?;
        Ok(Self { namespace: target.namespace().to_owned(), scope, wire: target.wire })
    }

    /// `<namespace>/<line>`. No wire's name holds a line break, so the digest is unambiguous.
    fn folder(&self) -> String {
        let digest = Sha256::digest(format!("pubgate.line.1\n{}\n{}", self.wire, self.scope));
        format!("{}/{}", layout::folder(&self.namespace), hex::encode(digest))
    }

    pub(super) fn pointer_name(&self) -> Key {
        pointer_in(&self.folder()).1
    }

    /// Only an apply that expects the sequence before this one can make an entry name this copy.
    pub(super) fn copy_name(&self, sequence: u64, stored_sha256: &str) -> Key {
        let folder = self.folder();
        layout::name(&format!("{COPIES}/{folder}/{sequence:010}-{stored_sha256}.arrow.zst"))
    }
}

pub(in crate::manager) fn pointers_of(namespace: &str) -> Key {
    layout::name(&format!("{POINTERS}/{}", layout::folder(namespace)))
}

/// The folder that holds a line's record and nothing else, and the record's name.
pub(super) fn pointer_in(line_folder: &str) -> (Key, Key) {
    let folder = format!("{POINTERS}/{line_folder}");
    (layout::name(&folder), layout::name(&format!("{folder}/current.json")))
}

/// The line's folder and the intended sequence in a copy's name.
pub(super) fn parse_copy(name: &Key) -> Option<(&str, u64)> {
    let (folder, file) = name.as_str().strip_prefix(COPIES)?.strip_prefix('/')?.rsplit_once('/')?;
    Some((folder, file.split_once('-')?.0.parse().ok()?))
}
