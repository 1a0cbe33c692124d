//! Has the worker build its catalog for one caller, and publishes the reply as a snapshot.
//!
//! The lease is renewed while the worker builds, and released unless the snapshot was published under
//! it, even if the caller leaves. If publishing fails, the caller gets the worker's own reply.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::digest::{SHA256, digest};
use bytes::Bytes;
use pubgate_catalog::{Header, Wire, reply, rpc};

use super::contents::{Load, Served, Unserved};
use super::identity::Series;
use super::notes::Note;
use super::open::{Opened, reason};
use super::{ProxiedWorker, ProxyServices};
use crate::attach::Reply;
use crate::error::Error;
use crate::format::Target;
use crate::intake::BudgetOwner;
use crate::workers::Relayed;

/// Begins the etag that the gateway gives to contents that have none.
pub(super) const OWN_ETAG: &str = "pubgate-";
const RENEW_INTERVAL: Duration = Duration::from_secs(10);
/// How long calls are forwarded after a reply that cannot be published, unless `max_age` is shorter.
const RETRY_AFTER: Duration = Duration::from_secs(60);
/// A result up to this size is wrapped at once, and outside the budget.
const SMALL: usize = 16 << 10;

/// A worker's contents, and the reply that they came in.
pub(super) struct Built {
    /// It has an etag.
    envelope: Bytes,
    pub(super) header: Header,
    pub(super) reply: Box<Relayed>,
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
    ) -> Result<Served, Unserved> {
        let mut guard = LeaseGuard {
            services: self.services.clone(),
            target: target.clone(),
            id: Some(lease.clone()),
        };
        let building = async {
            let built = self.fetch(load, series, None).await?;
            let has_leased_version = built.header.catalog_version == target.identity.version;
            Ok::<_, Unserved>((
                self.publish(load, series, &target, built).await?,
                has_leased_version,
            ))
        };
        let (served, has_leased_version) = tokio::select! {
            built = building => built?,
            never = self.keep_renewing(&target, &lease) => match never {},
        };
        // The commit has ended the lease.
        guard.id.take_if(|_| has_leased_version);
        Ok(served)
    }

    async fn keep_renewing(&self, target: &Target, lease: &str) -> Infallible {
        loop {
            tokio::time::sleep(RENEW_INTERVAL).await;
            self.services.leases.renew(target, lease).await.ok();
        }
    }

    /// Asks the worker for its contents, as the caller.
    pub(super) async fn fetch(
        &self,
        load: &mut Load<'_>,
        series: &Series,
        if_none_match: Option<&str>,
    ) -> Result<Built, Unserved> {
        let request = rpc::contents_request(load.wire, &load.handle, if_none_match);
        let (opened, reply) = self.ask(load, rpc::CONTENTS, request).await?;
        match opened {
            Opened::Result(cell) => match self.wrap(cell, load.wire).await {
                Ok((envelope, header)) => Ok(Built { envelope, header, reply }),
                Err(error) => Err(self.give_up(series, &error, reply)),
            },
            Opened::Refused | Opened::Unimplemented => Err(Unserved::Refused(reply)),
            Opened::Unusable(reason) => Err(self.fall_back(series, reason, reply)),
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

    /// Publishes `built` under the version inside it, which may not be that of `expected`.
    pub(super) async fn publish(
        &self,
        load: &mut Load<'_>,
        series: &Series,
        expected: &Target,
        built: Built,
    ) -> Result<Served, Unserved> {
        let ProxyServices { intake, publications, delivery, .. } = &*self.services;
        let Built { envelope, header, reply } = built;
        let (if_none_match, accepts) = (load.if_none_match.as_deref(), load.accepts);
        let publishing = async {
            let target = series.target(header.catalog_version)?;
            let envelope = intake.adopt(envelope).await?;
            let outcome = publications.publish(&target, envelope.clone()).await?;
            if target.key != expected.key {
                let first = series.target(series.reported())?;
                self.notes.add(&first.key, Note::Version(header.catalog_version));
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
            // The worker's own reply is within the client's limit, and an etag can take it past that.
            Ok(Some(Err(_))) => Err(Unserved::Relay("too_large", reply)),
            Ok(None) => Err(Unserved::Relay("busy", reply)),
            Err(error) => Err(self.give_up(series, &error, reply)),
        }
    }

    /// Relays contents that could not be published because of `error`.
    pub(super) fn give_up(&self, series: &Series, error: &Error, reply: Box<Relayed>) -> Unserved {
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

    /// Relays `reply`, and tells this replica's waiters to go to the worker themselves. If the cause
    /// will repeat, later callers do so too for a while.
    fn fall_back(&self, series: &Series, reason: &'static str, reply: Box<Relayed>) -> Unserved {
        let lasts = match reason {
            "store" | "busy" => Duration::ZERO,
            _ => RETRY_AFTER.min(self.max_age),
        };
        if let Ok(first) = series.target(series.reported()) {
            self.notes
                .add(&first.key, Note::Unpublishable(reason, self.services.runtime.now() + lasts));
        }
        Unserved::Relay(reason, reply)
    }
}

/// The envelope around a `result` cell. Contents without an etag get one from their digest, so that a
/// client can revalidate them, and an unchanged rebuild keeps it.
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
