//! Signs object URLs. A URL is tested before it is returned, and works until its `expires_at`,
//! which is never later than the last day of its object.

use std::time::Duration;

use chrono::{DateTime, Utc};
use pubgate_client::fetch::FetchError;
use pubgate_storage::{Key, Location};
use secrecy::ExposeSecret;

use super::{Found, Objects};
use crate::error::Error;
use crate::format::{StoredObject, paths};

impl Objects {
    /// Whether a URL can stop working before its `expires_at`. A URL that the store signed can, if
    /// the bucket's policy changes or the signing key is revoked.
    pub(crate) fn urls_can_end_early(&self) -> bool {
        self.store_signs
    }

    /// Signs a URL for `name`, without testing it.
    pub(super) async fn sign(&self, name: &Key) -> Result<Location, Error> {
        let now = self.runtime.now();
        let left = |end: DateTime<Utc>| (end - now).to_std().unwrap_or_default();
        let lifetime =
            self.url_lifetime.min(paths::end_of_object(name).map_or(Duration::MAX, left));
        if !self.serves_objects
            && let Some(location) = self.repository.sign(name, lifetime).await?
        {
            return Ok(location);
        }
        let unsigned = || Error::unavailable("it cannot sign; set `urls.signing_keys`".to_owned());
        self.signer.sign(name, now + lifetime).ok_or_else(unsigned)
    }

    /// Signs a new URL for an object that was verified earlier, and tests it by fetching one byte.
    pub(crate) async fn issue_url(&self, object: &StoredObject) -> Result<Found<Location>, Error> {
        let location = self.sign(&object.name).await?;
        let Location { url, connect_to, .. } = &location;
        let probe = || async {
            match self.transport.probe(url.expose_secret(), connect_to.as_ref()).await? {
                size if size == object.size => Ok(()),
                size => {
                    Err(FetchError::Damaged(format!("it is {size} bytes, not {}", object.size)))
                }
            }
        };
        let mut probed = probe().await;
        if probed.as_ref().is_err_and(|c| !c.is_transient()) && !self.is_present(object).await? {
            return Ok(Found::Damaged);
        }
        if probed.as_ref().is_err_and(blames_object) {
            // The store has the object now, so another replica restored it after the first probe.
            probed = probe().await;
        }
        probed.map_err(|cause| unusable_url(&object.name, &cause))?;
        Ok(Found::Intact(location))
    }
}

/// Whether uploading the object again could fix this failure.
pub(super) fn blames_object(cause: &FetchError) -> bool {
    matches!(cause, FetchError::Damaged(_) | FetchError::Status(404))
}

pub(super) fn unusable_url(name: &Key, cause: &FetchError) -> Error {
    Error::unavailable(format!("fetching {name} through its URL: {cause}"))
}
