//! Warms a namespace, an identity, a worker's catalog or a file.

use bytes::Bytes;
use futures::{StreamExt, stream};
use pubgate_catalog::{Header, Wire};
use pubgate_openapi::{Identity, WarmOutcome, WarmReport, WarmResult, make};

use super::Maintenance;
use crate::config;
use crate::error::Error;
use crate::format::Target;
use crate::publications::Row;
use crate::store::{CONCURRENT_CALLS, NamespaceFilter};

/// The identity under which a file's or a worker's envelope is published.
pub(super) struct Destination {
    pub(super) namespace: String,
    pub(super) scope: String,
    pub(super) wire: Wire,
    /// By default, the envelope's digest.
    pub(super) revision: Option<String>,
    /// By default, the envelope's own version.
    pub(super) version: Option<i64>,
}

impl Maintenance {
    /// Warms one page of a namespace's live publications.
    pub(crate) async fn warm_namespace(
        &self,
        namespace: &str,
        cursor: Option<&str>,
    ) -> Result<WarmReport, Error> {
        let (rows, next_cursor) =
            self.publications.walk(NamespaceFilter::One(namespace), cursor).await?;
        let warmed = stream::iter(rows).map(|row| self.warm_row(row)).buffered(CONCURRENT_CALLS);
        let results = warmed.collect::<Vec<_>>().await.into_iter().flatten().collect();
        Ok(make!(WarmReport { results, next_cursor }))
    }

    async fn warm_row(&self, Row { key, record, .. }: Row) -> Option<WarmResult> {
        let target = match record {
            Ok(record) => {
                self.publications.live_in(Some(&record))?.target(&key).map_err(|e| e.to_string())
            }
            Err(detail) => Err(detail),
        };
        Some(match target {
            // Attachments are short-lived, so warming their namespace does not renew them.
            Ok(target) => {
                let outcome =
                    self.publications.warm(&target, target.identity.scope.is_some()).await;
                result(target, outcome)
            }
            Err(detail) => {
                make!(WarmResult { key, outcome: WarmOutcome::Failed, detail: Some(detail) })
            }
        })
    }

    pub(crate) async fn warm_identity(&self, target: Target) -> WarmResult {
        let outcome = self.publications.warm(&target, true).await;
        result(target, outcome)
    }

    /// Pulls a snapshot from the worker called `name`, and publishes it.
    pub(crate) async fn warm_source(&self, name: &str) -> Result<WarmResult, Error> {
        let config::Worker { namespace, revision, .. } = self.workers.settings(name)?.clone();
        let (scope, wire, envelope) = self.workers.pull(name).await?;
        let destination = Destination { namespace, scope, wire, revision, version: None };
        self.warm_envelope(destination, envelope).await
    }

    /// Publishes an envelope. If its identity is already published, renews that publication if it
    /// is due.
    pub(super) async fn warm_envelope(
        &self,
        destination: Destination,
        bytes: Bytes,
    ) -> Result<WarmResult, Error> {
        let envelope = self.intake.adopt(bytes).await?;
        let Destination { namespace, scope, wire, revision, version } = destination;
        let revision = revision.unwrap_or_else(|| envelope.sha256().to_owned());
        let version = match version {
            Some(version) => version,
            None => Header::read(envelope.bytes())?.catalog_version,
        };
        let target = Target::new(Identity::shared(namespace, revision, version, wire, scope))?;
        let (published, outcome) = self.publications.publish_or_renew(&target, envelope).await?;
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
