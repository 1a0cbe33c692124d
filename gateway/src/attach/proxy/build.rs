//! Has the worker build its catalog for one caller, and publishes the reply as a snapshot.
//!
//! The lease is renewed while the worker builds. Unless publishing the snapshot ends the lease, it
//! is released, even if the caller disconnects. If publishing fails, the caller gets the worker's
//! own reply.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::digest::{SHA256, digest};
use bytes::Bytes;
use pubgate_catalog::{Header, Wire, reply, rpc};

use super::contents::{Load, NoSnapshot, SnapshotReply};
use super::decode::{DecodedReply, reason};
use super::identity::Series;
use super::notes::SnapshotNote;
use super::{ProxiedWorker, ProxyServices};
use crate::attach::Reply;
use crate::error::Error;
use crate::format::Target;
use crate::intake::BudgetOwner;
use crate::workers::WorkerReply;

/// The prefix of the etags that the gateway generates for contents that have none.
pub(super) const OWN_ETAG: &str = "pubgate-";
const RENEW_INTERVAL: Duration = Duration::from_secs(10);
/// How long calls are forwarded after a reply that cannot be published, unless `max_age` is
/// shorter.
const RETRY_AFTER: Duration = Duration::from_secs(60);
/// A result up to this size is wrapped in an envelope on the calling task, without reserving from
/// the memory budget.
const SMALL: usize = 16 << 10;

/// A worker's contents, and the reply that they came in.
pub(super) struct FetchedContents {
    /// Always has an etag: the worker's, or a generated one.
    envelope: Bytes,
    pub(super) header: Header,
    pub(super) reply: Box<WorkerReply>,
}

/// Releases a lease when it is dropped, unless `id` has been taken.
struct LeaseGuard {
    services: Arc<ProxyServices>,
    target: Target,
    id: Option<String>,
}

impl Drop for LeaseGuard {
    fn drop(&mut self) {
        let Some(id) = self.id.take() else { return };
        let (leases, target) = (self.services.leases.clone(), self.target.clone());
        self.services.runtime.spawn(async move { leases.release(&target, &id).await });
    }
}

impl ProxiedWorker {
    /// Builds and publishes the snapshot for which this call holds `lease`.
    pub(super) async fn build(
        &self,
        load: &mut Load<'_>,
        series: &Series,
        target: Target,
        lease: String,
    ) -> Result<SnapshotReply, NoSnapshot> {
        let mut guard = LeaseGuard {
            services: self.services.clone(),
            target: target.clone(),
            id: Some(lease.clone()),
        };
        let building = async {
            let fetched = self.fetch(load, series, None).await?;
            let has_leased_version = fetched.header.catalog_version == target.identity.version;
            Ok::<_, NoSnapshot>((
                self.publish(load, series, &target, fetched).await?,
                has_leased_version,
            ))
        };
        let (served, has_leased_version) = tokio::select! {
            outcome = building => outcome?,
            never = self.keep_renewing(&target, &lease) => match never {},
        };
        // A commit under the leased key ends the lease, so the guard need not release it.
        guard.id.take_if(|_| has_leased_version);
        Ok(served)
    }

    async fn keep_renewing(&self, target: &Target, lease: &str) -> Infallible {
        loop {
            tokio::time::sleep(RENEW_INTERVAL).await;
            self.services.leases.renew(target, lease).await.ok();
        }
    }

    /// Calls the worker's `catalog_contents` with the caller's credentials.
    pub(super) async fn fetch(
        &self,
        load: &mut Load<'_>,
        series: &Series,
        if_none_match: Option<&str>,
    ) -> Result<FetchedContents, NoSnapshot> {
        let request = rpc::contents_request(load.wire, &load.handle, if_none_match);
        let (decoded, reply) = self.ask(load, rpc::CONTENTS, request).await?;
        match decoded {
            DecodedReply::Result(cell) => match self.wrap(cell, load.wire).await {
                Ok((envelope, header)) => Ok(FetchedContents { envelope, header, reply }),
                Err(error) => Err(self.give_up(series, &error, reply)),
            },
            DecodedReply::Refused | DecodedReply::Unimplemented => Err(NoSnapshot::Refused(reply)),
            DecodedReply::Unusable(reason) => Err(self.fall_back(series, reason, reply)),
        }
    }

    async fn wrap(&self, cell: Vec<u8>, wire: Wire) -> Result<(Bytes, Header), Error> {
        if cell.len() <= SMALL {
            return envelope(&cell, wire);
        }
        let _room =
            self.services.intake.reserve(BudgetOwner::Gateway, 2 * cell.len() as u64).await?;
        self.services.runtime.compute(move || envelope(&cell, wire)).await?
    }

    /// Publishes `fetched` under the catalog version in its envelope, which may differ from the
    /// version of `expected`.
    pub(super) async fn publish(
        &self,
        load: &mut Load<'_>,
        series: &Series,
        expected: &Target,
        fetched: FetchedContents,
    ) -> Result<SnapshotReply, NoSnapshot> {
        let ProxyServices { intake, publications, delivery, .. } = &*self.services;
        let FetchedContents { envelope, header, reply } = fetched;
        let (if_none_match, accepts) = (load.if_none_match.as_deref(), load.accepts);
        let publishing = async {
            let target = series.target(header.catalog_version)?;
            let envelope = intake.adopt(envelope).await?;
            let outcome = publications.publish(&target, envelope.clone()).await?;
            if target.key != expected.key {
                let first = series.target(series.reported())?;
                self.notes.add(&first.key, SnapshotNote::Version(header.catalog_version));
            }
            if outcome.diverged {
                return Ok(None);
            }
            let served: Result<Reply, _> =
                match delivery.by_reference(&outcome.served, if_none_match, accepts) {
                    Some(reply) => Ok(reply),
                    None => self.inline.insert(&outcome.served, &envelope).await?.inline(accepts),
                };
            Ok::<_, Error>(Some(served))
        };
        match publishing.await {
            Ok(Some(Ok(served))) => Ok((Ok(served), "build")),
            // Adding an etag can push the contents over the client's size limit, which the worker's
            // own reply respects.
            Ok(Some(Err(_))) => Err(NoSnapshot::Relay("too_large", reply)),
            Ok(None) => Err(NoSnapshot::Relay("busy", reply)),
            Err(error) => Err(self.give_up(series, &error, reply)),
        }
    }

    /// Relays contents that could not be published because of `error`.
    pub(super) fn give_up(
        &self,
        series: &Series,
        error: &Error,
        reply: Box<WorkerReply>,
    ) -> NoSnapshot {
        // A finding may quote the catalog, which is private, so only its rule is logged.
        let cause = match error {
            Error::InvalidCatalog(findings) => {
                format!("it breaks the rule {}", findings.first().map_or("", |it| it.rule.code()))
            }
            other => other.to_string(),
        };
        tracing::warn!(worker = self.name, cause, "cannot publish a worker's catalog; relaying it");
        self.fall_back(series, reason(error), reply)
    }

    /// Relays `reply`, and tells the calls that wait for this build on this replica to forward
    /// their own requests. If the failure is not transient, later calls are forwarded too for a
    /// while.
    fn fall_back(
        &self,
        series: &Series,
        reason: &'static str,
        reply: Box<WorkerReply>,
    ) -> NoSnapshot {
        let lasts = match reason {
            "store" | "busy" => Duration::ZERO,
            _ => RETRY_AFTER.min(self.max_age),
        };
        if let Ok(first) = series.target(series.reported()) {
            self.notes.add(
                &first.key,
                SnapshotNote::Unpublishable(reason, self.services.runtime.now() + lasts),
            );
        }
        NoSnapshot::Relay(reason, reply)
    }
}

/// Wraps a `result` cell in an envelope. Contents without an etag get one made from their digest,
/// so that a client can revalidate them, and rebuilding unchanged contents produces the same etag.
fn envelope(cell: &[u8], wire: Wire) -> Result<(Bytes, Header), Error> {
    let mut envelope = reply::envelope(cell);
    let mut header = Header::read(&envelope)?;
    if header.etag.is_none() {
        drop(envelope);
        let etag = format!("{OWN_ETAG}{}", hex::encode(&digest(&SHA256, cell).as_ref()[..16]));
        envelope = reply::envelope_with_etag(cell, wire, &etag)?;
        header.etag = Some(etag);
    }
    Ok((envelope.into(), header))
}
