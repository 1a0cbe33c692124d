//! Warming: verifying and caching publications ahead of their readers, and keeping them alive.
//!
//! A publication past half its retention gets a new generation from its stored bytes, so that an
//! imported catalog needs no worker.

use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, stream};
use pubgate_catalog::{Header, Wire};
use pubgate_client::fetch::Fetcher;
use pubgate_client::pull::Worker;
use pubgate_openapi::{Identity, WarmOutcome, WarmReport, WarmResult, make};

use super::{CONCURRENT_CALLS, Error, Manager, Target};
use crate::publications::{NamespaceFilter, Row};
use crate::text::echo;

/// Where an envelope that comes without an identity is published.
#[derive(Clone, Debug)]
pub(crate) struct Destination {
    pub(crate) namespace: String,
    pub(crate) scope: String,
    pub(crate) wire: Wire,
    /// By default, the envelope's digest.
    pub(crate) revision: Option<String>,
    /// By default, the envelope's own.
    pub(crate) version: Option<i64>,
}

/// A worker named in config, bound to one namespace and scope.
pub(crate) struct Source {
    pub(crate) worker: Worker,
    /// Reaches the worker, and where config lets its pointers lead.
    pub(crate) fetcher: Fetcher,
    pub(crate) destination: Destination,
}

impl Manager {
    /// Warms one page of a namespace's live publications.
    pub(crate) async fn warm_namespace(
        self: &Arc<Self>,
        namespace: &str,
        cursor: Option<&str>,
    ) -> Result<WarmReport, Error> {
        let (rows, next_cursor) =
            self.parts.publications.walk(NamespaceFilter::One(namespace), cursor).await?;
        let warmed = stream::iter(rows).map(|row| self.warm_row(row)).buffered(CONCURRENT_CALLS);
        let results = warmed.collect::<Vec<_>>().await.into_iter().flatten().collect();
        Ok(make!(WarmReport { results, next_cursor }))
    }

    async fn warm_row(self: &Arc<Self>, Row { key, record, .. }: Row) -> Option<WarmResult> {
        let target = match record {
            Ok(record) => self
                .parts
                .publications
                .live_in(Some(&record))?
                .target(&key)
                .map_err(|e| e.to_string()),
            Err(detail) => Err(detail),
        };
        Some(match target {
            // Attachments come and go, so warming their namespace does not prolong them.
            Ok(target) => {
                let outcome =
                    self.parts.publications.warm(&target, target.identity.scope.is_some()).await;
                result(target, outcome)
            }
            Err(detail) => {
                make!(WarmResult { key, outcome: WarmOutcome::Failed, detail: Some(detail) })
            }
        })
    }

    pub(crate) async fn warm_identity(self: &Arc<Self>, target: Target) -> WarmResult {
        let outcome = self.parts.publications.warm(&target, true).await;
        result(target, outcome)
    }

    /// The namespace that the worker called `name` is bound to.
    pub(crate) fn source_namespace(&self, name: &str) -> Option<&str> {
        Some(&self.parts.sources.get(name)?.destination.namespace)
    }

    /// Pulls a snapshot from the worker called `name`, and publishes it.
    pub(crate) async fn warm_source(self: &Arc<Self>, name: &str) -> Result<WarmResult, Error> {
        let unknown =
            || Error::InvalidRequest(format!("config has no `[workers]` entry {:?}", echo(name)));
        let source = self.parts.sources.get(name).ok_or_else(unknown)?;
        let unpulled = |cause| Error::FetchFailed(format!("pulling from worker {name:?}: {cause}"));
        let pulled = source.worker.pull(&source.fetcher).await.map_err(unpulled)?;
        self.warm_envelope(&source.destination, pulled).await
    }

    /// Publishes an envelope unless it is published, and keeps it alive.
    pub(crate) async fn warm_envelope(
        self: &Arc<Self>,
        destination: &Destination,
        bytes: Bytes,
    ) -> Result<WarmResult, Error> {
        let envelope = self.parts.intake.adopt(bytes).await?;
        let Destination { namespace, scope, wire, revision, version } = destination.clone();
        let revision = revision.unwrap_or_else(|| envelope.sha256().to_owned());
        let version = match version {
            Some(version) => version,
            None => Header::read(envelope.bytes())?.catalog_version,
        };
        let target = Target::new(Identity::shared(namespace, revision, version, wire, scope))?;
        let (published, outcome) =
            self.parts.publications.publish_or_renew(&target, envelope).await?;
        let mut result = result(target, Ok(outcome));
        result.detail = published
            .diverged
            .then(|| "other bytes are published under this revision, and they stay".to_owned());
        Ok(result)
    }
}

fn result(target: Target, outcome: Result<WarmOutcome, Error>) -> WarmResult {
    let (outcome, detail) = match outcome {
        Ok(outcome) => (outcome, None),
        Err(Error::NotPublished) => (WarmOutcome::Missing, None),
        Err(error) => (WarmOutcome::Failed, Some(error.to_string())),
    };
    make!(WarmResult { key: target.key, outcome, identity: Some(target.identity), detail })
}
