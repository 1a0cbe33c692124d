//! Answers `catalog_contents`: the worker authorizes the call, and a snapshot supplies the reply.
//!
//! The store is not called for a caller whom the worker refuses. A snapshot is sent only while it is
//! younger than `max_age`, and while the worker's version and etag are those that it was built with.

use std::sync::Arc;
use std::time::Duration;

use axum::http::HeaderMap;
use axum::http::header::SET_COOKIE;
use bytes::Bytes;
use pubgate_catalog::Wire;
use pubgate_catalog::rpc::{self, server::Error as RpcError};
use tokio::time::timeout;

use super::build::{Built, OWN_ETAG};
use super::identity::Series;
use super::notes::Note;
use super::open::{Opened, reason};
use super::{Answer, ProxiedWorker, ProxyServices, RECORD_WAIT};
use crate::attach::{Accepts, Reply};
use crate::error::Error;
use crate::format::Target;
use crate::leases::LeaseOutcome;
use crate::publications::{CachedDescriptor, Freshness, State};
use crate::store::ATTEMPTS;
use crate::workers::{Call, Payload, Relayed};

/// The time limit of `catalog_version`, which should take milliseconds.
const CHECK_TIMEOUT: Duration = Duration::from_secs(20);

/// One call of `catalog_contents`.
pub(super) struct Load<'a> {
    pub(super) call: &'a Call,
    pub(super) wire: Wire,
    pub(super) handle: Vec<u8>,
    pub(super) if_none_match: Option<String>,
    pub(super) accepts: Accepts,
    /// Of the worker's replies to the calls that were made for this one.
    pub(super) headers: HeaderMap,
}

/// The reply that a snapshot gives, and whether it was a `hit` or a `build`.
pub(super) type Served = (Result<Reply, RpcError>, &'static str);

/// Why no snapshot answers a call. Each text labels a metric.
pub(super) enum Unserved {
    /// The caller's own request goes to the worker.
    Forward(&'static str),
    /// The worker has already sent the contents.
    Relay(&'static str, Box<Relayed>),
    Refused(Box<Relayed>),
    Failed(RpcError),
}

impl From<RpcError> for Unserved {
    fn from(error: RpcError) -> Self {
        Self::Failed(error)
    }
}

impl From<Error> for Unserved {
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
            Err(Unserved::Failed(error)) => return Ok(Answer::Gateway(Err(error), load.headers)),
            Err(Unserved::Refused(reply)) => {
                metrics.proxy_contents(&self.name, "refused");
                *reply
            }
            Err(Unserved::Relay(reason, reply)) => {
                metrics.proxy_fallback(&self.name, reason);
                *reply
            }
            Err(Unserved::Forward(reason)) => {
                metrics.proxy_fallback(&self.name, reason);
                self.upstream.send(load.call, body).await?
            }
        };
        keep_cookies(&load.headers, &mut reply.headers);
        Ok(reply.into())
    }

    /// Calls `method` as the caller.
    pub(super) async fn ask(
        &self,
        load: &mut Load<'_>,
        method: &str,
        request: Vec<u8>,
    ) -> Result<(Opened, Box<Relayed>), RpcError> {
        let call = load.call.to_method(method);
        let mut reply = self.upstream.send(&call, Bytes::from(request).into()).await?;
        let opened = self.open(&mut reply).await?;
        let earlier = std::mem::replace(&mut load.headers, reply.headers_without_body());
        keep_cookies(&earlier, &mut load.headers);
        Ok((opened, Box::new(reply)))
    }

    async fn serve(&self, load: &mut Load<'_>) -> Result<Served, Unserved> {
        let reported = self.authorize(load).await?;
        let handle = self.identities.handle(&load.handle);
        let found =
            timeout(RECORD_WAIT, self.services.attachments.find(&self.table, &handle)).await;
        let found = found.map_err(|_| Unserved::Forward("store"))??;
        let attachment = found.ok_or(Unserved::Forward("unknown_handle"))?;
        let series = self.identities.series(load.call, load.wire, &attachment, reported);
        for _ in 0..ATTEMPTS {
            if let Some(served) = self.try_serve(load, &series).await? {
                return Ok(served);
            }
        }
        Err(Unserved::Forward("busy"))
    }

    /// Has the worker check the caller's credentials and handle, and returns the version that it reports.
    async fn authorize(&self, load: &mut Load<'_>) -> Result<i64, Unserved> {
        let request = rpc::version_request(load.wire, &load.handle);
        let checked = timeout(CHECK_TIMEOUT, self.ask(load, rpc::VERSION, request)).await;
        match checked.map_err(|_| self.upstream.too_slow())?? {
            (Opened::Result(cell), _) => {
                rpc::version_result(&cell, load.wire).map_err(|_| Unserved::Forward("unreadable"))
            }
            (Opened::Refused, reply) => Err(Unserved::Refused(reply)),
            (Opened::Unimplemented | Opened::Unusable(_), _) => {
                Err(Unserved::Forward("unreadable"))
            }
        }
    }

    /// Returns `None` to start over, because the snapshot has ended or is under another key.
    async fn try_serve(
        &self,
        load: &mut Load<'_>,
        series: &Series,
    ) -> Result<Option<Served>, Unserved> {
        let ProxyServices { runtime, publications, leases, .. } = &*self.services;
        let first = series.target(series.reported())?;
        let next_note = self.notes.next(&first.key);
        let target = match self.notes.get(&first.key, runtime.now()) {
            Some(Note::Unpublishable(reason, _)) => return Err(Unserved::Forward(reason)),
            Some(Note::Version(version)) => series.target(version)?,
            None => first.clone(),
        };
        let published = match publications.lookup(&target, Freshness::Cached).await {
            Err(Error::NotPublished) if !self.build_limit.admit(&first.key, runtime.now()) => {
                return Err(Unserved::Forward("limit"));
            }
            Err(Error::NotPublished) => {
                let outcome = tokio::select! {
                    biased;
                    note = next_note => return match note {
                        Note::Unpublishable(reason, _) => Err(Unserved::Forward(reason)),
                        Note::Version(_) => Ok(None),
                    },
                    outcome = leases.acquire(&target, self.upstream.timeout) => outcome?,
                };
                match outcome {
                    LeaseOutcome::Published(published) => published,
                    LeaseOutcome::Wait => return Err(Unserved::Forward("busy")),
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
    ) -> Result<Option<Served>, Unserved> {
        let ProxyServices { runtime, publications, delivery, .. } = &*self.services;
        let etag = published.descriptor.etag.as_deref().filter(|etag| !etag.starts_with(OWN_ETAG));
        let published_at = published.generation().published_at;
        // Without a version or an etag, a write that passed through is the only sign of a change.
        let has_no_signal = etag.is_none() && series.reported() == 0;
        if runtime.now() >= published_at + self.max_age
            || has_no_signal && self.notes.was_written_after(published_at)
        {
            publications.expire(published).await?;
            return Ok(None);
        }
        if etag.is_some() {
            // If another replica has replaced this snapshot, asking about its etag would cause a build.
            let id = &published.generation().manifest_id;
            match publications.load(target, Freshness::Cached).await? {
                State::Live(live) if live.generation().manifest_id == *id => {}
                _ => return Ok(None),
            }
            let built = Box::pin(self.fetch(load, series, etag)).await?;
            if built.header.etag.as_deref() != etag && !built.header.not_modified {
                return Box::pin(self.replace(load, series, target, published, built))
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

    /// Publishes `built` in place of a snapshot whose etag the worker no longer has.
    async fn replace(
        &self,
        load: &mut Load<'_>,
        series: &Series,
        target: &Target,
        outdated: &CachedDescriptor,
        built: Built,
    ) -> Result<Served, Unserved> {
        match self.services.publications.expire(outdated).await {
            Ok(()) => self.publish(load, series, target, built).await,
            Err(error) => Err(self.give_up(series, &error, built.reply)),
        }
    }
}

/// Puts the cookies that `earlier` sets before those that `later` sets, unless `later` has them too.
fn keep_cookies(earlier: &HeaderMap, later: &mut HeaderMap) {
    let own = Vec::from_iter(later.get_all(SET_COOKIE).iter().cloned());
    later.remove(SET_COOKIE);
    for cookie in earlier.get_all(SET_COOKIE).iter().filter(|it| !own.contains(it)).chain(&own) {
        later.append(SET_COOKIE, cookie.clone());
    }
}
