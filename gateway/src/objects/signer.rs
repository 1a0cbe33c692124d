//! Signs and checks the URLs of objects that the gateway serves itself.

use aws_lc_rs::hmac;
use chrono::{DateTime, SubsecRound, Utc};
use pubgate_storage::{Key, Location};
use url::Url;

pub(crate) struct UrlSigner {
    base: String,
    connect_to: Option<Url>,
    /// The first key signs, and a signature by any of them is accepted.
    keys: Vec<hmac::Key>,
}

impl UrlSigner {
    /// Creates a signer whose URLs begin with `base`. When the gateway fetches one of them itself,
    /// it connects to `connect_to`.
    pub(crate) fn new(base: &Url, connect_to: Option<Url>, keys: &[Vec<u8>]) -> Self {
        Self {
            base: base.as_str().trim_end_matches('/').to_owned(),
            connect_to,
            keys: keys.iter().map(|key| hmac::Key::new(hmac::HMAC_SHA256, key)).collect(),
        }
    }

    /// Signs a URL for `name`. Returns `None` if no signing key is configured.
    pub(super) fn sign(&self, name: &Key, expires_at: DateTime<Utc>) -> Option<Location> {
        let expires = expires_at.timestamp();
        let tag = hmac::sign(self.keys.first()?, signed_text(name, expires).as_bytes());
        let signature = hex::encode(tag);
        let url = format!("{}/v1/{name}?expires={expires}&signature={signature}", self.base);
        let mut location = Location::new(url, expires_at.trunc_subsecs(0));
        location.connect_to.clone_from(&self.connect_to);
        Some(location)
    }

    pub(super) fn has_signed(&self, name: &Key, expires: i64, signature: &str) -> bool {
        let text = signed_text(name, expires);
        hex::decode(signature).is_ok_and(|tag| {
            self.keys.iter().any(|key| hmac::verify(key, text.as_bytes(), &tag).is_ok())
        })
    }
}

fn signed_text(name: &Key, expires: i64) -> String {
    format!("pubgate.url.1\n{name}\n{expires}")
}
