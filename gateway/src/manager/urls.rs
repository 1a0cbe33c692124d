//! Object URLs. One is handed out only after it has been seen to work, and it works until its
//! `expires_at`, which never lies past the last day of its object.

use std::ops::Range;
use std::time::Duration;

use async_trait::async_trait;
use aws_lc_rs::hmac;
use backon::{ExponentialBuilder, Retryable};
use chrono::{DateTime, SubsecRound, Utc};
use pubgate_client::fetch::{Download, FetchError, Fetcher};
use pubgate_storage::{Key, Location, ObjectBody};
use secrecy::ExposeSecret;
use url::Url;

use super::{Error, Manager, paths};
use crate::format::StoredObject;

/// How the gateway follows a URL. Outside simulations, this is the client's own [`Fetcher`].
#[async_trait]
pub trait Transport: Send + Sync {
    /// As [`Fetcher::download_sized`].
    async fn download(
        &self,
        url: &str,
        connect_to: Option<&Url>,
        size: u64,
    ) -> Result<Download, FetchError>;

    /// As [`Fetcher::probe`].
    async fn probe(&self, url: &str, connect_to: Option<&Url>) -> Result<u64, FetchError>;
}

#[async_trait]
impl Transport for Fetcher {
    async fn download(
        &self,
        url: &str,
        connect_to: Option<&Url>,
        size: u64,
    ) -> Result<Download, FetchError> {
        persistently(|| self.download_sized(url, connect_to, size)).await
    }

    async fn probe(&self, url: &str, connect_to: Option<&Url>) -> Result<u64, FetchError> {
        persistently(|| Fetcher::probe(self, url, connect_to)).await
    }
}

/// Rides out a dropped connection or a stray 503, without making an outage take longer to report.
async fn persistently<T, F>(attempt: impl FnMut() -> F) -> Result<T, FetchError>
where
    F: Future<Output = Result<T, FetchError>>,
{
    let began = tokio::time::Instant::now();
    let backoff = ExponentialBuilder::new().with_min_delay(Duration::from_millis(50));
    let worth_it = |error: &FetchError| error.is_transient() && began.elapsed().as_secs() < 2;
    attempt.retry(backoff).when(worth_it).await
}

/// Signs and checks the URLs of objects that the gateway serves itself.
pub(crate) struct UrlSigner {
    base: String,
    connect_to: Option<Url>,
    /// The first signs, and any may have signed.
    keys: Vec<hmac::Key>,
}

impl UrlSigner {
    /// URLs go under `base`; the gateway itself reaches them at `connect_to`.
    pub(crate) fn new(base: &Url, connect_to: Option<Url>, keys: &[Vec<u8>]) -> Self {
        Self {
            base: base.as_str().trim_end_matches('/').to_owned(),
            connect_to,
            keys: keys.iter().map(|key| hmac::Key::new(hmac::HMAC_SHA256, key)).collect(),
        }
    }

    fn sign(&self, name: &Key, expires_at: DateTime<Utc>) -> Option<Location> {
        let expires = expires_at.timestamp();
        let tag = hmac::sign(self.keys.first()?, signed_text(name, expires).as_bytes());
        let signature = hex::encode(tag);
        let url = format!("{}/v1/{name}?expires={expires}&signature={signature}", self.base);
        let mut location = Location::new(url, expires_at.trunc_subsecs(0));
        location.connect_to.clone_from(&self.connect_to);
        Some(location)
    }

    fn has_signed(&self, name: &Key, expires: i64, signature: &str) -> bool {
        let text = signed_text(name, expires);
        hex::decode(signature).is_ok_and(|tag| {
            self.keys.iter().any(|key| hmac::verify(key, text.as_bytes(), &tag).is_ok())
        })
    }
}

fn signed_text(name: &Key, expires: i64) -> String {
    format!("pubgate.url.1\n{name}\n{expires}")
}

/// Proof that a request carried a good signature for this object.
pub(crate) struct SignedName(Key);

impl SignedName {
    /// The name's last part, which stands for the object's bytes.
    pub(crate) fn file(&self) -> &str {
        self.0.as_str().rsplit('/').next().unwrap_or_default()
    }
}

impl Manager {
    /// Signs a URL for `name`, without trying it.
    pub(super) async fn locate(&self, name: &Key) -> Result<Location, Error> {
        let now = self.now();
        let left = |end: DateTime<Utc>| (end - now).to_std().unwrap_or_default();
        let left = paths::end_of_object(name).map_or(Duration::MAX, left);
        let lifetime = self.settings.url_lifetime.min(left);
        if !self.settings.proxy
            && let Some(location) = self.parts.repository.sign(name, lifetime).await?
        {
            return Ok(location);
        }
        let unsigned = || Error::unavailable("it cannot sign; set `urls.signing_keys`".to_owned());
        self.parts.signer.sign(name, now + lifetime).ok_or_else(unsigned)
    }

    /// A fresh URL for an object that was verified earlier. `None`: the store itself shows the
    /// object to be missing or of another size.
    pub(super) async fn issue_url(&self, object: &StoredObject) -> Result<Option<Location>, Error> {
        let location = self.locate(&object.name).await?;
        let Location { url, connect_to, .. } = &location;
        let probe = || async {
            match self.parts.objects.probe(url.expose_secret(), connect_to.as_ref()).await? {
                size if size == object.size => Ok(()),
                size => {
                    Err(FetchError::Damaged(format!("it is {size} bytes, not {}", object.size)))
                }
            }
        };
        let mut verdict = probe().await;
        if verdict.as_ref().is_err_and(|c| !c.is_transient()) && !self.is_present(object).await? {
            return Ok(None);
        }
        if verdict.as_ref().is_err_and(blames_object) {
            // Another replica may have restored it in between.
            verdict = probe().await;
        }
        verdict.map_err(|cause| unusable_url(&object.name, &cause))?;
        Ok(Some(location))
    }

    /// The object at `path` below `/v1/objects/`, if the signature is ours and still in date.
    pub(crate) fn check_signature(
        &self,
        path: &str,
        expires: i64,
        signature: &str,
    ) -> Option<SignedName> {
        let name = paths::name(paths::OBJECTS).join(path).ok()?;
        let in_date = self.now().timestamp() <= expires;
        (in_date && self.parts.signer.has_signed(&name, expires, signature))
            .then_some(SignedName(name))
    }

    pub(crate) async fn object_size(&self, name: &SignedName) -> Result<Option<u64>, Error> {
        Ok(self.parts.repository.object_size(&name.0).await?)
    }

    pub(crate) async fn read_object(
        &self,
        name: &SignedName,
        range: Option<Range<u64>>,
    ) -> Result<Option<ObjectBody>, Error> {
        Ok(self.parts.repository.read_object(&name.0, range).await?)
    }
}

/// Whether a failure is one that writing the object again could cure.
pub(super) fn blames_object(cause: &FetchError) -> bool {
    matches!(cause, FetchError::Damaged(_) | FetchError::Status(404))
}

pub(super) fn unusable_url(name: &Key, cause: &FetchError) -> Error {
    Error::unavailable(format!("fetching {name} through its URL: {cause}"))
}
