//! Delivers a catalog's contents as `not_modified`, a pointer or an inline reply.
//!
//! A pointer is sent only if the client can be expected to follow it: the store is up, and the URL
//! is HTTPS or the operator has allowed plain HTTP.

use std::sync::Arc;

use bytes::Bytes;
use pubgate_catalog::reply;
use pubgate_catalog::rpc::server::Error as RpcError;

use crate::config::{Attach, Config};
use crate::error::Error;
use crate::format::Target;
use crate::intake::{Envelope, Intake};
use crate::publications::{CachedDescriptor, Freshness, Publications};
use crate::text::size;

/// A reply's body is compressed only from this size on.
const COMPRESS_FROM: usize = 16 << 10;

/// What a client's headers say that it can receive.
#[derive(Clone, Copy)]
pub(crate) struct Accepts {
    pub(crate) zstd: bool,
    /// The largest reply, uncompressed.
    pub(crate) max_bytes: u64,
}

/// The body of a successful call.
pub(crate) enum Reply {
    Plain(Bytes),
    Zstd(Bytes),
}

impl<T: Into<Bytes>> From<T> for Reply {
    fn from(body: T) -> Self {
        Self::Plain(body.into())
    }
}

impl Reply {
    /// Checks `body` against the client's size limit, and compresses it if it is large enough and
    /// the client accepts zstd. This blocks.
    pub(super) fn encode(body: Vec<u8>, accepts: Accepts) -> Result<Self, RpcError> {
        accepts.require_room(body.len())?;
        let compressed = (accepts.zstd && body.len() >= COMPRESS_FROM)
            .then(|| zstd::bulk::compress(&body, 1).ok());
        Ok(compressed.flatten().map_or_else(|| body.into(), |frame| Self::Zstd(frame.into())))
    }
}

impl Accepts {
    fn require_room(self, bytes: usize) -> Result<(), RpcError> {
        if bytes as u64 <= self.max_bytes {
            return Ok(());
        }
        Err(RpcError::resource_exhausted(format_args!(
            "the reply has {}, and the client accepts {}; raise the client's limit on response bytes",
            size(bytes),
            size(self.max_bytes)
        )))
    }
}

/// A published envelope, cached in every form that may be sent: plain, zstd and `not_modified`.
pub(super) struct Contents {
    pub(super) target: Target,
    pub(super) envelope: Bytes,
    pub(super) frame: Bytes,
    pub(super) sha256: String,
    pub(super) etag: String,
    not_modified: Bytes,
}

impl Contents {
    /// `envelope` must be the bytes of `published`, which must have an etag.
    pub(super) async fn new(
        intake: &Intake,
        published: &CachedDescriptor,
        envelope: &Envelope,
    ) -> Result<Self, Error> {
        let descriptor = &published.descriptor;
        let etag =
            descriptor.etag.clone().ok_or_else(|| Error::internal("a snapshot has no etag"))?;
        Ok(Self {
            target: published.target().clone(),
            envelope: envelope.bytes().clone(),
            frame: intake.verified_frame(envelope).await?,
            sha256: descriptor.sha256.clone(),
            not_modified: reply::not_modified(descriptor.catalog_version, &etag).into(),
            etag,
        })
    }

    pub(super) fn inline(&self, accepts: Accepts) -> Result<Reply, RpcError> {
        accepts.require_room(self.envelope.len())?;
        Ok(if accepts.zstd {
            Reply::Zstd(self.frame.clone())
        } else {
            self.envelope.clone().into()
        })
    }

    pub(super) fn memory(&self) -> u64 {
        (self.envelope.len() + self.frame.len()) as u64
    }
}

/// Chooses how contents reach a client.
pub(crate) struct Delivery {
    settings: Attach,
    intake: Arc<Intake>,
    publications: Arc<Publications>,
}

impl Delivery {
    pub(crate) fn new(
        config: &Config,
        intake: &Arc<Intake>,
        publications: &Arc<Publications>,
    ) -> Arc<Self> {
        Arc::new(Self {
            settings: config.attach.clone(),
            intake: intake.clone(),
            publications: publications.clone(),
        })
    }

    /// The reply to `catalog_contents`.
    pub(super) async fn deliver(
        &self,
        contents: &Contents,
        if_none_match: Option<&str>,
        accepts: Accepts,
        is_store_up: bool,
    ) -> Result<Reply, RpcError> {
        if if_none_match == Some(&contents.etag) {
            return Ok(contents.not_modified.clone().into());
        }
        if self.is_large(contents.envelope.len() as u64, accepts)
            && is_store_up
            && let Some(pointer) = self.pointer(contents).await
        {
            return Ok(pointer.into());
        }
        contents.inline(accepts)
    }

    /// Answers `catalog_contents` with `not_modified` or a pointer. Returns `None` if the contents
    /// must be sent inline.
    pub(super) fn by_reference(
        &self,
        published: &CachedDescriptor,
        if_none_match: Option<&str>,
        accepts: Accepts,
    ) -> Option<Reply> {
        let descriptor = &published.descriptor;
        let is_held = if_none_match.is_some() && if_none_match == descriptor.etag.as_deref();
        (is_held || self.is_large(descriptor.raw_size, accepts) && self.is_followed(published))
            .then(|| published.reply(if_none_match).into())
    }

    fn is_large(&self, bytes: u64, accepts: Accepts) -> bool {
        bytes > self.settings.inline_bytes.min(accepts.max_bytes)
    }

    fn is_followed(&self, published: &CachedDescriptor) -> bool {
        self.settings.plain_http_pointers || published.descriptor.url.starts_with("https://")
    }

    async fn pointer(&self, contents: &Contents) -> Option<Bytes> {
        let published = match self.publications.lookup(&contents.target, Freshness::Cached).await {
            Err(Error::NotPublished) => Box::pin(self.publish_again(contents)).await,
            found => found,
        };
        let published = published
            .inspect_err(|error| tracing::warn!(%error, "sending contents inline"))
            .ok()?;
        (self.is_followed(&published) && published.descriptor.sha256 == contents.sha256)
            .then(|| published.reply(None))
    }

    /// Publishes contents whose generation has expired, or whose object was lost.
    async fn publish_again(&self, contents: &Contents) -> Result<Arc<CachedDescriptor>, Error> {
        let envelope = self.intake.adopt(contents.envelope.clone()).await?;
        Ok(self.publications.publish(&contents.target, envelope).await?.served)
    }
}
