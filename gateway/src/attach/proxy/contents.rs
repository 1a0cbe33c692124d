//! Answers `catalog_contents`: the worker authorizes the call, and a snapshot supplies the reply.
//!
//! The store is not called for a caller whom the worker refuses. A snapshot is sent only while it
//! is younger than `max_age`, and while the worker's version and etag are those that it was built
//! with.

use std::sync::Arc;
use std::time::Duration;

use axum::http::HeaderMap;
use axum::http::header::SET_COOKIE;
use bytes::Bytes;
use pubgate_catalog::Wire;
use pubgate_catalog::rpc::{self, server::Error as RpcError};
use tokio::time::timeout;

use super::build::{FetchedContents, OWN_ETAG};
use super::decode::{DecodedReply, reason};
use super::identity::Series;
use super::notes::SnapshotNote;
use super::{Answer, ProxiedWorker, ProxyServices, RECORD_WAIT};
use crate::attach::{Accepts, Reply};
use crate::error::Error;
use crate::format::Target;
use crate::leases::LeaseOutcome;
use crate::publications::{CachedDescriptor, Freshness, State};
use crate::store::ATTEMPTS;
use crate::workers::{Call, Payload, WorkerReply};

/// The time limit of `catalog_version`, which should take milliseconds.
const CHECK_TIMEOUT: Duration = Duration::from_secs(20);

/// One call of `catalog_contents`.
pub(super) struct Load<'a> {
    pub(super) call: &'a Call,
    pub(super) wire: Wire,
    pub(super) handle: Vec<u8>,
    pub(super) if_none_match: Option<String>,
    pub(super) accepts: Accepts,
    /// The headers of the worker's latest reply to a call made for this caller, with the cookies of
    /// the earlier replies.
    pub(super) headers: HeaderMap,
}

/// A reply made from a snapshot, and its metric label: `hit` or `build`.
pub(super) type SnapshotReply = (Result<Reply, RpcError>, &'static str);

/// Why a call is not answered from a snapshot. Each string is a reason that labels a metric.
pub(super) enum NoSnapshot {
    /// Forward the caller's original request to the worker.
    Forward(&'static str),
    /// The worker has already sent the contents, so relay that reply.
    Relay(&'static str, Box<WorkerReply>),
    Refused(Box<WorkerReply>),
    Failed(RpcError),
}

impl From<RpcError> for NoSnapshot {
    fn from(error: RpcError) -> Self {
        Self::Failed(error)
    }
}

impl From<Error> for NoSnapshot {
    fn from(error: Error) -> Self {
        tracing::warn!(%error, "leaving a catalog to its worker");
        Self::Forward(reason(&error))
    }
}

impl ProxiedWorker {
    pub(super) async fn contents(
        &self,
        mut load: Load<'_>,
        body: Payload,
    ) -> Result<Answer, RpcError> {
        let metrics = &self.services.metrics;
        let mut reply = match self.serve(&mut load).await {
            Ok((reply, result)) => {
                metrics.proxy_contents(&self.name, result);
                return Ok(Answer::Gateway(reply, load.headers));
            }
            Err(NoSnapshot::Failed(error)) => return Ok(Answer::Gateway(Err(error), load.headers)),
            Err(NoSnapshot::Refused(reply)) => {
                metrics.proxy_contents(&self.name, "refused");
                *reply
            }
            Err(NoSnapshot::Relay(reason, reply)) => {
                metrics.proxy_fallback(&self.name, reason);
                *reply
            }
            Err(NoSnapshot::Forward(reason)) => {
                metrics.proxy_fallback(&self.name, reason);
                self.upstream.send(load.call, body).await?
            }
        };
        keep_cookies(&load.headers, &mut reply.headers);
        Ok(reply.into())
    }

    /// Calls the worker's `method` with the caller's credentials. Returns the decoded reply and the
    /// original, which can still be relayed.
    pub(super) async fn ask(
        &self,
        load: &mut Load<'_>,
        method: &str,
        request: Vec<u8>,
    ) -> Result<(DecodedReply, Box<WorkerReply>), RpcError> {
        let call = load.call.to_method(method);
        let mut reply = self.upstream.send(&call, Bytes::from(request).into()).await?;
        let decoded = self.decode(&mut reply).await?;
        let earlier = std::mem::replace(&mut load.headers, reply.headers_without_body());
        keep_cookies(&earlier, &mut load.headers);
        Ok((decoded, Box::new(reply)))
    }

    async fn serve(&self, load: &mut Load<'_>) -> Result<SnapshotReply, NoSnapshot> {
        let reported = self.authorize(load).await?;
        let handle = self.identities.handle(&load.handle);
        let found =
            timeout(RECORD_WAIT, self.services.attachments.find(&self.table, &handle)).await;
        let found = found.map_err(|_| NoSnapshot::Forward("store"))??;
        let attachment = found.ok_or(NoSnapshot::Forward("unknown_handle"))?;
        let series = self.identities.series(load.call, load.wire, &attachment, reported);
        for _ in 0..ATTEMPTS {
            if let Some(served) = self.try_serve(load, &series).await? {
                return Ok(served);
            }
        }
        Err(NoSnapshot::Forward("busy"))
    }

    /// Calls `catalog_version`, so that the worker checks the caller's credentials and handle.
    /// Returns the version that the worker reports.
    async fn authorize(&self, load: &mut Load<'_>) -> Result<i64, NoSnapshot> {
        let request = rpc::version_request(load.wire, &load.handle);
        let checked = timeout(CHECK_TIMEOUT, self.ask(load, rpc::VERSION, request)).await;
        match checked.map_err(|_| self.upstream.too_slow())?? {
            (DecodedReply::Result(cell), _) => {
                rpc::version_result(&cell, load.wire).map_err(|_| NoSnapshot::Forward("unreadable"))
            }
            (DecodedReply::Refused, reply) => Err(NoSnapshot::Refused(reply)),
            (DecodedReply::Unimplemented | DecodedReply::Unusable(_), _) => {
                Err(NoSnapshot::Forward("unreadable"))
            }
        }
    }

    /// Makes one attempt to answer from a snapshot. Returns `None` if it should be retried, because
    /// the snapshot was retired or replaced, or was published under another key.
    async fn try_serve(
        &self,
        load: &mut Load<'_>,
        series: &Series,
    ) -> Result<Option<SnapshotReply>, NoSnapshot> {
        let ProxyServices { runtime, publications, leases, .. } = &*self.services;
        let first = series.target(series.reported())?;
        let next_note = self.notes.next(&first.key);
        let target = match self.notes.get(&first.key, runtime.now()) {
            Some(SnapshotNote::Unpublishable(reason, _)) => {
                return Err(NoSnapshot::Forward(reason));
            }
            Some(SnapshotNote::Version(version)) => series.target(version)?,
            None => first.clone(),
        };
        let published = match publications.lookup(&target, Freshness::Cached).await {
            Err(Error::NotPublished) if !self.build_limit.admit(&first.key, runtime.now()) => {
                return Err(NoSnapshot::Forward("limit"));
            }
            Err(Error::NotPublished) => {
                let outcome = tokio::select! {
                    biased;
                    note = next_note => return match note {
                        SnapshotNote::Unpublishable(reason, _) => Err(NoSnapshot::Forward(reason)),
                        SnapshotNote::Version(_) => Ok(None),
                    },
                    outcome = leases.acquire(&target, self.upstream.timeout) => outcome?,
                };
                match outcome {
                    LeaseOutcome::Published(published) => published,
                    LeaseOutcome::Wait => return Err(NoSnapshot::Forward("busy")),
                    LeaseOutcome::Build(lease) => {
                        return Box::pin(self.build(load, series, target, lease.lease))
                            .await
                            .map(Some);
                    }
                }
            }
            found => found?,
        };
        self.serve_published(load, series, &target, &published).await
    }

    async fn serve_published(
        &self,
        load: &mut Load<'_>,
        series: &Series,
        target: &Target,
        published: &Arc<CachedDescriptor>,
    ) -> Result<Option<SnapshotReply>, NoSnapshot> {
        let ProxyServices { runtime, publications, delivery, .. } = &*self.services;
        let etag = published.descriptor.etag.as_deref().filter(|etag| !etag.starts_with(OWN_ETAG));
        let published_at = published.generation().published_at;
        // If the worker has neither a version nor an etag, the only sign that its catalog changed
        // is a write call that this replica forwarded.
        let has_no_signal = etag.is_none() && series.reported() == 0;
        if runtime.now() >= published_at + self.max_age
            || has_no_signal && self.notes.was_written_after(published_at)
        {
            publications.expire(published).await?;
            return Ok(None);
        }
        if etag.is_some() {
            // Check that the snapshot is still live. If another replica has replaced it, sending
            // its outdated etag would make the worker build the catalog again.
            let id = &published.generation().manifest_id;
            match publications.load(target, Freshness::Cached).await? {
                State::Live(live) if live.generation().manifest_id == *id => {}
                _ => return Ok(None),
            }
            let fetched = Box::pin(self.fetch(load, series, etag)).await?;
            if fetched.header.etag.as_deref() != etag && !fetched.header.not_modified {
                return Box::pin(self.replace(load, series, target, published, fetched))
                    .await
                    .map(Some);
            }
        }
        let reply =
            match delivery.by_reference(published, load.if_none_match.as_deref(), load.accepts) {
                Some(reply) => Some(Ok(reply)),
                None => {
                    self.inline.get(published).await?.map(|contents| contents.inline(load.accepts))
                }
            };
        Ok(reply.map(|reply| (reply, "hit")))
    }

    /// Retires `outdated`, whose etag no longer matches the worker's, and publishes `fetched`
    /// instead.
    async fn replace(
        &self,
        load: &mut Load<'_>,
        series: &Series,
        target: &Target,
        outdated: &CachedDescriptor,
        fetched: FetchedContents,
    ) -> Result<SnapshotReply, NoSnapshot> {
        match self.services.publications.expire(outdated).await {
            Ok(()) => self.publish(load, series, target, fetched).await,
            Err(error) => Err(self.give_up(series, &error, fetched.reply)),
        }
    }
}

/// Prepends the `Set-Cookie` headers of `earlier` to those of `later`, skipping duplicates.
fn keep_cookies(earlier: &HeaderMap, later: &mut HeaderMap) {
    let own = Vec::from_iter(later.get_all(SET_COOKIE).iter().cloned());
    later.remove(SET_COOKIE);
    for cookie in earlier.get_all(SET_COOKIE).iter().filter(|it| !own.contains(it)).chain(&own) {
        later.append(SET_COOKIE, cookie.clone());
    }
}
