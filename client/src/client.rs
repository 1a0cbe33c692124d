//! The public listener: reading descriptors and following them.
//!
//! A cached descriptor is always revalidated with the gateway, so a revoked grant or an
//! invalidation takes effect at once.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use lru::LruCache;
use parking_lot::Mutex;
use pubgate_openapi::{Descriptor, Identity};
use reqwest::header::{CACHE_CONTROL, ETAG, HeaderValue, IF_NONE_MATCH};
use reqwest::{Method, RequestBuilder, StatusCode};

use crate::connection::{Connection, Reply, retrying};
use crate::fetch::{Expected, Fetcher};
use crate::{Builder, Error, ErrorKind, TokenSource};

/// Calls a gateway's public listener. Clones share connections and cache.
#[derive(Clone)]
pub struct Client {
    pub(crate) connection: Arc<Connection>,
    pub(crate) settings: Arc<Builder>,
    pub(crate) progress: Arc<dyn Fn(Progress) + Send + Sync>,
    fetcher: Fetcher,
    descriptors: Arc<Mutex<LruCache<Identity, (HeaderValue, Descriptor)>>>,
}

/// The progress of an upload or a download, in bytes as transferred. A retry starts again from
/// zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// Bytes so far.
    pub done: u64,
    /// Bytes in all, if known.
    pub total: Option<u64>,
}

impl Client {
    /// A client with the default settings.
    pub fn new(url: impl AsRef<str>, token: impl Into<TokenSource>) -> Result<Self, Error> {
        Builder::new(url, token).build()
    }

    /// A builder for a client with other settings.
    pub fn builder(url: impl AsRef<str>, token: impl Into<TokenSource>) -> Builder {
        Builder::new(url, token)
    }

    pub(crate) fn from_parts(connection: Connection, fetcher: Fetcher, settings: Builder) -> Self {
        Self {
            connection: Arc::new(connection),
            descriptors: Arc::new(Mutex::new(LruCache::new(settings.cache_size))),
            settings: Arc::new(settings),
            progress: Arc::new(|_| ()),
            fetcher,
        }
    }

    /// A clone that passes the progress of its uploads and downloads to `report`.
    #[must_use]
    pub fn with_progress(&self, report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { progress: Arc::new(report), ..self.clone() }
    }

    /// Returns the live descriptor, or `None` if nothing is published. If the cached descriptor is
    /// still current, the gateway only sends a 304.
    pub async fn descriptor(&self, identity: &Identity) -> Result<Option<Descriptor>, Error> {
        self.revalidate(identity, false).await
    }

    /// Like [`descriptor`](Self::descriptor), but makes the gateway recheck the record and the
    /// object in its store first.
    pub async fn descriptor_no_cache(
        &self,
        identity: &Identity,
    ) -> Result<Option<Descriptor>, Error> {
        self.revalidate(identity, true).await
    }

    /// The RPC reply for a worker to relay, as Arrow IPC, or `None` if nothing is published.
    ///
    /// It is a pointer, or `not_modified` when `if_none_match` equals the catalog's etag.
    pub async fn reply(
        &self,
        identity: &Identity,
        if_none_match: Option<&str>,
    ) -> Result<Option<Bytes>, Error> {
        let asked = |request: RequestBuilder| request.query(&[("if_none_match", if_none_match)]);
        let reply = if_published(self.send(Method::GET, identity, Some("reply"), asked).await)?;
        Ok(reply.map(|reply| reply.body))
    }

    /// The descriptor and the verified envelope, or `None` if nothing is published.
    ///
    /// If the object's URL fails, the gateway is asked to recheck it, and its new answer is
    /// followed.
    pub async fn fetch(&self, identity: &Identity) -> Result<Option<(Descriptor, Bytes)>, Error> {
        let Some(descriptor) = self.descriptor(identity).await? else { return Ok(None) };
        match self.download(&descriptor).await {
            Err(error) if error.kind() == ErrorKind::Source => {}
            outcome => return Ok(Some((descriptor, outcome?))),
        }
        let Some(descriptor) = self.descriptor_no_cache(identity).await? else { return Ok(None) };
        let envelope = self.download(&descriptor).await?;
        Ok(Some((descriptor, envelope)))
    }

    /// The envelope that `descriptor` names, with both sizes and the hash checked.
    pub async fn download(&self, descriptor: &Descriptor) -> Result<Bytes, Error> {
        let Descriptor { url, sha256, raw_size, stored_size, .. } = descriptor;
        self.follow(url, &Expected::new(sha256).raw_size(*raw_size).stored_size(*stored_size)).await
    }

    /// Follows any pointer under the fetch policy, with retries. The token is not sent.
    pub async fn follow(&self, url: &str, expected: &Expected) -> Result<Bytes, Error> {
        let report = |done, total| (self.progress)(Progress { done, total });
        let attempt = || async { Ok(self.fetcher.fetch_reporting(url, expected, &report).await?) };
        retrying(self.connection.retries, attempt).await
    }

    /// Sends a request to the publication route of `identity`, or to its subroute `below`.
    pub(crate) async fn send(
        &self,
        method: Method,
        identity: &Identity,
        below: Option<&str>,
        finish: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Reply, Error> {
        let (path, query) = (publication_path(identity, below)?, identity.query());
        self.connection.send(method, &path, |request| finish(request.query(&query))).await
    }

    async fn revalidate(
        &self,
        identity: &Identity,
        no_cache: bool,
    ) -> Result<Option<Descriptor>, Error> {
        let known = self.descriptors.lock().get(identity).cloned();
        let conditional = |mut request: RequestBuilder| {
            if let Some((etag, _)) = &known {
                request = request.header(IF_NONE_MATCH, etag);
            }
            if no_cache { request.header(CACHE_CONTROL, "no-cache") } else { request }
        };
        let Some(reply) = if_published(self.send(Method::GET, identity, None, conditional).await)?
        else {
            self.descriptors.lock().pop(identity);
            return Ok(None);
        };
        if let (StatusCode::NOT_MODIFIED, Some((_, descriptor))) = (reply.status, known) {
            return Ok(Some(descriptor));
        }
        let descriptor: Descriptor = reply.json()?;
        if let Some(etag) = reply.headers.get(ETAG) {
            self.descriptors.lock().put(identity.clone(), (etag.clone(), descriptor.clone()));
        }
        Ok(Some(descriptor))
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("url", &self.connection.base.as_str())
            .finish_non_exhaustive()
    }
}

/// The path of a publication. The namespace is checked here, because URL normalisation would drop
/// `..` or an empty name before the gateway could refuse it.
pub(crate) fn publication_path<'a>(
    identity: &'a Identity,
    below: Option<&'a str>,
) -> Result<Vec<&'a str>, Error> {
    pubgate_openapi::validate_namespace(&identity.namespace)?;
    Ok(["v1", "catalogs", &identity.namespace, "publication"].into_iter().chain(below).collect())
}

/// Turns the gateway's `not_published` into `None`. A proxy's 404 stays an error.
pub(crate) fn if_published<T>(outcome: Result<T, Error>) -> Result<Option<T>, Error> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotPublished => Ok(None),
        outcome => outcome.map(Some),
    }
}
