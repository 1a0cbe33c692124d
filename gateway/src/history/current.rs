//! Describes a history's entries, with working URLs of their copies.
//!
//! Every answer comes from a read of the history that began after the request did, so an apply is
//! visible on all replicas immediately.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use lru::LruCache;
use parking_lot::Mutex;
use pubgate_openapi::{Current, make};
use pubgate_storage::{Key, Location};

use super::{Histories, StoredCatalog};
use crate::error::Error;
use crate::format::{Generation, HistoryId};
use crate::objects::Found;
use crate::publications::{Freshness, describe};
use crate::runtime::{Runtime, SingleFlight, is_within};
use crate::store::Sweep;

const PROBE_INTERVAL: Duration = Duration::from_secs(60);
const RECHECK_INTERVAL: Duration = Duration::from_secs(1);
const REMEMBERED_URLS: NonZeroUsize = NonZeroUsize::new(1024).unwrap();
/// The longest time allowed between reading an entry and returning its URL. If the entry is removed
/// in between, only the collector's `SLACK` keeps the copy until the URL expires.
const LONGEST_ANSWER: Duration = Duration::from_secs(Sweep::SLACK.as_secs() / 4);

/// The URLs of copies that this replica has issued, or is issuing.
pub(super) struct CopyUrls {
    issued: Mutex<LruCache<Key, IssuedUrl>>,
    issuing: SingleFlight<Key, IssuedUrl>,
}

/// A URL of a copy, and when the copy was last found in the store.
#[derive(Clone)]
struct IssuedUrl {
    location: Location,
    probed_at: DateTime<Utc>,
}

impl CopyUrls {
    pub(super) fn new(runtime: &Runtime) -> Self {
        Self {
            issued: Mutex::new(LruCache::new(REMEMBERED_URLS)),
            issuing: SingleFlight::new(runtime),
        }
    }
}

impl Histories {
    /// Returns the history entry numbered `sequence`, or the current entry if `sequence` is `None`.
    pub(crate) async fn applied_revision(
        &self,
        id: &HistoryId,
        sequence: Option<u64>,
    ) -> Result<StoredCatalog, Error> {
        let history = self.read(id).await?;
        let missing = match sequence {
            Some(_) => {
                "the history has no such entry: it has aged out, was withdrawn, or never was"
            }
            None if history.last_sequence == 0 => {
                "nothing has been applied in this scope and wire; publish a revision and apply it"
            }
            None => "the current revision was withdrawn; apply another",
        };
        let entry = history.entry(sequence.unwrap_or(history.last_sequence));
        StoredCatalog::of_entry(entry.ok_or(Error::NotApplied(missing))?)
    }

    /// As [`Self::applied_revision`], with a working URL of its copy.
    pub(crate) async fn describe_applied(
        self: &Arc<Self>,
        id: &HistoryId,
        sequence: Option<u64>,
        freshness: Freshness,
    ) -> Result<Current, Error> {
        let asked_at = self.runtime.now();
        let revision = self.applied_revision(id, sequence).await?;
        let IssuedUrl { location, .. } = self.url_of_copy(&revision, freshness).await?;
        let now = self.runtime.now();
        if location.expires_at <= now + self.urls.margin {
            return Err(Error::short_lived_urls());
        }
        if now > asked_at + LONGEST_ANSWER {
            return Err(Error::busy("the gateway was paused while it answered"));
        }
        Ok(make!(Current {
            descriptor: describe(&revision.target, &revision.generation, &location),
            sequence: revision.sequence.unwrap_or_default(),
        }))
    }

    async fn url_of_copy(
        self: &Arc<Self>,
        revision: &StoredCatalog,
        freshness: Freshness,
    ) -> Result<IssuedUrl, Error> {
        let name = &revision.generation.object.name;
        let now = self.runtime.now();
        let known = self.copy_urls.issued.lock().get(name).cloned();
        let known = known.filter(|known| now + self.urls.margin < known.location.expires_at);
        let interval = match freshness {
            Freshness::Cached => PROBE_INTERVAL,
            Freshness::Rechecked | Freshness::Probed | Freshness::Warming => RECHECK_INTERVAL,
        };
        if let Some(known) = known.as_ref().filter(|k| is_within(interval, k.probed_at, now)) {
            return Ok(known.clone());
        }
        let is_doubted = freshness == Freshness::Rechecked && self.objects.urls_can_end_early();
        let known = known.filter(|_| !is_doubted);
        let issue = self.clone().issue_copy_url(revision.clone(), known);
        self.copy_urls.issuing.join(name.clone(), issue).result().await
    }

    /// Returns a URL for the copy. The `known` URL is reused if it is in the first half of its
    /// lifetime and the copy is still in the store. A lost copy is restored if possible.
    async fn issue_copy_url(
        self: Arc<Self>,
        revision: StoredCatalog,
        known: Option<IssuedUrl>,
    ) -> Result<IssuedUrl, Error> {
        let Generation { object, contents, .. } = &revision.generation;
        let probed_at = self.runtime.now();
        let renewal = probed_at + self.urls.margin + self.urls.lifetime / 2;
        let recover = || self.objects.recover(revision.target.namespace(), object, contents);
        let location = match known.filter(|known| renewal < known.location.expires_at) {
            Some(known) if self.objects.is_present(object).await? => Found::Intact(known.location),
            _ => recover().await?,
        };
        let location = match location {
            Found::Intact(location) => location,
            Found::Damaged => {
                self.copy_urls.issued.lock().pop(&object.name);
                drop(self.restore_copy(&revision).await?);
                let Found::Intact(location) = recover().await? else {
                    return Err(Error::unavailable(format!(
                        "{} was lost again after it was restored",
                        object.name
                    )));
                };
                location
            }
        };
        let issued = IssuedUrl { location, probed_at };
        self.copy_urls.issued.lock().put(object.name.clone(), issued.clone());
        Ok(issued)
    }
}
