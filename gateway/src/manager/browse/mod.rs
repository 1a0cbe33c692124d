//! What the console reads. Nothing here writes, and nothing that it returns holds a URL.
//!
//! A revision is looked up in the store on every call, so what was invalidated or withdrawn is gone
//! at once, whatever is still decoded in memory.

mod directory;
mod shelf;

use std::cmp::Reverse;

use chrono::{DateTime, Utc};
use futures::{StreamExt, TryStreamExt, stream};
use pubgate_openapi::{Publication, PublicationState, is_sha256_hex, validate_namespace};
use pubgate_storage::{Key, Record};

pub(crate) use self::directory::{Category, Directory, Item, Search};
pub(super) use self::shelf::Shelf;
use super::{CONCURRENT_CALLS, Error, HistoryId, Manager, Revision, Target, paths};
use crate::format::PublicationRecord;
use crate::store::parse_cursor;

/// Names that are counted in one namespace: one call to a store.
pub(crate) const MAX_COUNTED: usize = 1000;
/// Records that are put in order of age together. A larger namespace is shown in runs of this many.
const RUN: usize = 10_000;
/// Records that one page reads in search of those that are wanted.
const MAX_READS: usize = 1000;

/// A namespace, as far as listing its names tells.
pub(crate) struct Overview {
    pub(crate) namespace: String,
    /// Ended ones included; at most [`MAX_COUNTED`].
    pub(crate) publications: usize,
    pub(crate) histories: usize,
    /// Unknown where there was too much to count.
    pub(crate) changed_at: Option<DateTime<Utc>>,
}

/// A place among a namespace's publications.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Position {
    /// The last name of the run before.
    pub(crate) after: Option<String>,
    /// Records of this run that come earlier.
    pub(crate) skip: usize,
}

/// Some publications, the most recently changed first.
pub(crate) struct Recent {
    pub(crate) publications: Vec<Publication>,
    pub(crate) unreadable: usize,
    /// Whether the namespace has more records than are ordered together.
    pub(crate) in_runs: bool,
    pub(crate) next: Option<Position>,
}

/// What a revision's record says beside its identity.
pub(crate) struct Facts {
    pub(crate) manifest_id: String,
    pub(crate) raw_size: u64,
    pub(crate) stored_size: u64,
    pub(crate) required_profiles: Vec<String>,
    /// When it was published or, for a history entry, applied.
    pub(crate) since: DateTime<Utc>,
    /// A history entry has no end.
    pub(crate) until: Option<DateTime<Utc>>,
}

impl Revision {
    pub(crate) fn facts(&self) -> Facts {
        let generation = &self.generation;
        Facts {
            manifest_id: generation.manifest_id.clone(),
            raw_size: generation.contents.raw_size,
            stored_size: generation.object.size,
            required_profiles: generation.contents.required_profiles.clone(),
            since: generation.published_at,
            until: self.sequence.is_none().then_some(generation.retain_until),
        }
    }
}

impl Manager {
    /// The time by which ages are told.
    pub(crate) fn time(&self) -> DateTime<Utc> {
        self.now()
    }

    /// Two listings for each namespace, and no read.
    pub(crate) async fn overviews(&self, namespaces: Vec<String>) -> Result<Vec<Overview>, Error> {
        let overviews = stream::iter(namespaces).map(|namespace| self.overview(namespace));
        overviews.buffered(CONCURRENT_CALLS).try_collect().await
    }

    async fn overview(&self, namespace: String) -> Result<Overview, Error> {
        let repository = &self.parts.repository;
        let records = repository.list(&paths::records_of(&namespace), None, MAX_COUNTED).await?;
        let pointers = repository.list(&paths::histories_of(&namespace), None, MAX_COUNTED).await?;
        let latest = records.iter().chain(&pointers).map(|entry| entry.modified).max();
        Ok(Overview {
            namespace,
            publications: records.len(),
            histories: pointers.len(),
            changed_at: latest.filter(|_| records.len().max(pointers.len()) < MAX_COUNTED),
        })
    }

    /// Up to `limit` of the publications from `from` on that are `wanted`, ended ones included. The
    /// listing gives their order, so only the records up to the last one shown are read.
    pub(crate) async fn recent(
        &self,
        namespace: &str,
        from: &Position,
        limit: usize,
        wanted: impl Fn(&Publication) -> bool,
    ) -> Result<Recent, Error> {
        validate_namespace(namespace)?;
        let folder = paths::records_of(namespace);
        let after = from.after.as_deref().map(parse_cursor).transpose()?;
        let after = after.filter(|after| after.below(&folder).is_some());
        let mut run = self.parts.repository.list(&folder, after.as_ref(), RUN).await?;
        let next_run = run.last().filter(|_| run.len() == RUN).map(|last| last.key.to_string());
        run.sort_by_key(|entry| Reverse(entry.modified));

        let names: Vec<Key> =
            run.iter().skip(from.skip).take(MAX_READS).map(|entry| entry.key.clone()).collect();
        let mut rows =
            stream::iter(names).map(|name| self.read_row(name)).buffered(CONCURRENT_CALLS);
        let mut publications: Vec<Publication> = Vec::new();
        let (mut unreadable, mut skip) = (0, from.skip);
        while publications.len() < limit
            && let Some(row) = rows.try_next().await?
        {
            skip += 1;
            unreadable += usize::from(row.as_ref().is_some_and(|row| row.record.is_err()));
            publications.extend(row.and_then(|row| self.present(row)).filter(&wanted));
        }
        // A store may tell its times only to the second.
        publications.sort_by_key(|publication| match publication.state {
            PublicationState::Live | PublicationState::Expired => Reverse(publication.published_at),
            _ => Reverse(publication.retain_until),
        });
        let in_runs = after.is_some() || next_run.is_some();
        let next = if skip < run.len() {
            Some(Position { after: from.after.clone(), skip })
        } else {
            next_run.map(|last| Position { after: Some(last), skip: 0 })
        };
        Ok(Recent { publications, unreadable, in_runs, next })
    }

    /// The live publication under `key` or, with `sequence`, the history entry that was made of it.
    /// A shared scope's record is never deleted, so it still tells which history that is.
    pub(crate) async fn revision_at(
        &self,
        namespace: &str,
        key: &str,
        sequence: Option<u64>,
    ) -> Result<Option<Revision>, Error> {
        validate_namespace(namespace)?;
        if !is_sha256_hex(key) {
            return Ok(None);
        }
        let key = key.to_ascii_lowercase();
        let record: Option<Record<PublicationRecord>> =
            self.parts.repository.read(&paths::record(namespace, &key)).await?;
        let identity = match record.map(|record| record.body) {
            Some(PublicationRecord::Live(generation)) => generation.identity,
            Some(PublicationRecord::Retired(tombstone)) => tombstone.identity,
            Some(PublicationRecord::Reaping { .. }) | None => return Ok(None),
        };
        let target = Target::new(identity)?;
        let revision = match (sequence, HistoryId::of(&target)) {
            (None, _) => self.live_revision(&target).await?,
            (Some(_), Ok(line)) => self.applied(&line, sequence).await?,
            (Some(_), Err(_)) => None,
        };
        Ok(revision
            .filter(|found| found.target.key == key && found.target.namespace() == namespace))
    }

    /// The entry with this sequence number or, without one, the current entry, if there is one.
    pub(crate) async fn applied(
        &self,
        line: &HistoryId,
        sequence: Option<u64>,
    ) -> Result<Option<Revision>, Error> {
        match self.applied_revision(line, sequence).await {
            Err(Error::NotApplied(_)) => Ok(None),
            found => found.map(Some),
        }
    }

    /// Runs a search, or the making of a page, off the async threads.
    pub(crate) async fn compute<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Error> {
        self.parts.runtime.compute(work).await
    }
}
