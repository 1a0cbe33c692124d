//! Reads objects for callers who hold a URL that the gateway signed.

use std::ops::Range;

use pubgate_storage::{Key, ObjectBody};

use super::Objects;
use crate::error::Error;
use crate::format::paths;

/// The name of an object for which a request carried a valid signature.
pub(crate) struct SignedName(Key);

impl SignedName {
    /// The last segment of the name, which holds the digest of the object's bytes.
    pub(crate) fn file(&self) -> &str {
        self.0.as_str().rsplit('/').next().unwrap_or_default()
    }
}

impl Objects {
    /// Returns the name of the object at `path` under `/v1/objects/`, or `None` if the signature is
    /// invalid or has expired.
    pub(crate) fn check_signature(
        &self,
        path: &str,
        expires: i64,
        signature: &str,
    ) -> Option<SignedName> {
        let name = paths::name(paths::OBJECTS).join(path).ok()?;
        let in_date = self.runtime.now().timestamp() <= expires;
        (in_date && self.signer.has_signed(&name, expires, signature)).then_some(SignedName(name))
    }

    pub(crate) async fn size(&self, name: &SignedName) -> Result<Option<u64>, Error> {
        Ok(self.repository.object_size(&name.0).await?)
    }

    pub(crate) async fn read(
        &self,
        name: &SignedName,
        range: Option<Range<u64>>,
    ) -> Result<Option<ObjectBody>, Error> {
        Ok(self.repository.read_object(&name.0, range).await?)
    }
}
