//! Reading a line. Every answer rests on a read of its record that began after the request did, so
//! an apply holds on all replicas at once; requests that arrive together share that read.

use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use futures::{StreamExt, TryStreamExt, stream};
use pubgate_openapi::{Current, History, make, validate_namespace};
use pubgate_storage::{Location, StoreError};

use super::revisions::Revision;
use crate::format::Generation;
use crate::format::HistoryRecord;
use crate::format::{HistoryId, paths};
use crate::manager::{CONCURRENT_CALLS, Error, Freshness, Manager};
use crate::publications::describe;
use crate::runtime::is_within;

const PROBE_INTERVAL: Duration = Duration::from_secs(60);
const RECHECK_INTERVAL: Duration = Duration::from_secs(1);
const MAX_LINES_LISTED: usize = 1000;

/// A URL of a copy that was seen to work.
#[derive(Clone)]
pub(in crate::manager) struct Issued {
    location: Location,
    probed_at: DateTime<Utc>,
}

impl Manager {
    pub(super) async fn pointer(&self, line: &HistoryId) -> Result<HistoryRecord, Error> {
        let read = || {
            let (repository, name) = (self.parts.repository.clone(), line.record_name());
            let read = async move { Ok(Arc::new(repository.read(&name).await?)) };
            self.histories.reads.join(line.record_name(), read)
        };
        let flight = read();
        let mut record = flight.result().await?;
        if !flight.leads {
            record = read().result().await?;
        }
        Ok(HistoryRecord::of(line, Option::as_ref(&record)))
    }

    /// The retained applies of a line, newest first.
    pub(crate) async fn history(&self, line: &HistoryId) -> Result<History, Error> {
        Ok(self.pointer(line).await?.shown())
    }

    /// Up to a thousand lines of a namespace, in order of scope and wire, with their histories.
    pub(crate) async fn lines(&self, namespace: &str) -> Result<Vec<(HistoryId, History)>, Error> {
        validate_namespace(namespace)?;
        let repository = &self.parts.repository;
        let names =
            repository.list(&paths::histories_of(namespace), None, MAX_LINES_LISTED).await?;
        let read = |entry: pubgate_storage::Entry| async move {
            match repository.read::<HistoryRecord>(&entry.key).await {
                Err(error @ StoreError::Unreadable(_)) => {
                    tracing::warn!(%error, "not listed");
                    Ok(None)
                }
                read => read,
            }
        };
        let records: Vec<_> =
            stream::iter(names).map(read).buffered(CONCURRENT_CALLS).try_collect().await?;
        let mut lines: Vec<_> = (records.into_iter().flatten().map(|record| record.body))
            .filter_map(|pointer| {
                Some((
                    HistoryId::new(namespace, &pointer.scope, &pointer.wire).ok()?,
                    pointer.shown(),
                ))
            })
            .collect();
        lines.sort_by(|(a, _), (b, _)| (&a.scope, a.wire).cmp(&(&b.scope, b.wire)));
        Ok(lines)
    }

    /// The history entry with this sequence number, or without one, the current entry.
    pub(crate) async fn applied_revision(
        &self,
        line: &HistoryId,
        sequence: Option<u64>,
    ) -> Result<Revision, Error> {
        let pointer = self.pointer(line).await?;
        let missing = match sequence {
            Some(_) => {
                "the history has no such entry: it has aged out, was withdrawn, or never was"
            }
            None if pointer.last_sequence == 0 => {
                "nothing has been applied in this scope and wire; publish a revision and apply it"
            }
            None => "the current revision was withdrawn; apply another",
        };
        let entry = pointer.entry(sequence.unwrap_or(pointer.last_sequence));
        Revision::of_entry(entry.ok_or(Error::NotApplied(missing))?)
    }

    /// As [`Self::applied_revision`], with a working URL of its copy.
    pub(crate) async fn describe_applied(
        self: &Arc<Self>,
        line: &HistoryId,
        sequence: Option<u64>,
        freshness: Freshness,
    ) -> Result<Current, Error> {
        let asked_at = self.now();
        let revision = self.applied_revision(line, sequence).await?;
        let Issued { location, .. } = self.url_of_copy(&revision, freshness).await?;
        let now = self.now();
        if location.expires_at <= now + self.settings.url_margin {
            return Err(Error::short_lived_urls());
        }
        // The collector's slack covers the time between the read and the signing, up to a point.
        if now > asked_at + super::collect::LONGEST_ANSWER {
            return Err(Error::busy("the gateway was paused while it answered"));
        }
        Ok(make!(Current {
            descriptor: describe(&revision.target, &revision.generation, &location),
            sequence: revision.sequence.unwrap_or_default(),
        }))
    }

    async fn url_of_copy(
        self: &Arc<Self>,
        revision: &Revision,
        freshness: Freshness,
    ) -> Result<Issued, Error> {
        let name = &revision.generation.object.name;
        let now = self.now();
        let known = self.histories.urls.lock().get(name).cloned();
        let known =
            known.filter(|known| now + self.settings.url_margin < known.location.expires_at);
        let interval = match freshness {
            Freshness::Cached => PROBE_INTERVAL,
            Freshness::Rechecked | Freshness::Warming => RECHECK_INTERVAL,
        };
        if let Some(known) = known.as_ref().filter(|k| is_within(interval, k.probed_at, now)) {
            return Ok(known.clone());
        }
        let issue = self.clone().issue_copy_url(revision.clone(), known);
        self.histories.issues.join(name.clone(), issue).result().await
    }

    /// Keeps a `known` URL for the first half of its life, if the copy is still there.
    async fn issue_copy_url(
        self: Arc<Self>,
        revision: Revision,
        known: Option<Issued>,
    ) -> Result<Issued, Error> {
        let Generation { object, contents, .. } = &revision.generation;
        let probed_at = self.now();
        let renewal = probed_at + self.settings.url_margin + self.settings.url_lifetime / 2;
        let recover = || self.recover_object(revision.target.namespace(), object, contents);
        let location = match known.filter(|known| renewal < known.location.expires_at) {
            Some(known) if self.parts.objects.is_present(object).await? => Some(known.location),
            _ => recover().await?,
        };
        let location = match location {
            Some(location) => location,
            None => {
                self.histories.urls.lock().pop(&object.name);
                drop(self.restore_copy(&revision).await?);
                let lost_again = || Error::unavailable(format!("{} keeps vanishing", object.name));
                recover().await?.ok_or_else(lost_again)?
            }
        };
        let issued = Issued { location, probed_at };
        self.histories.urls.lock().put(object.name.clone(), issued.clone());
        Ok(issued)
    }
}
