//! Reads records without verifying or caching them, for operators. Every call reads a bounded page.

use std::cmp::Reverse;

use futures::{StreamExt, TryStreamExt, stream};
use pubgate_openapi::{Publication, PublicationPage, PublicationState, make, validate_namespace};
use pubgate_storage::{Entry, Key, Record, StoreError};

use super::Publications;
use crate::error::Error;
use crate::format::{PublicationRecord, Reason, paths};
use crate::store::{CONCURRENT_CALLS, parse_cursor};

const PAGE: usize = 200;
/// How many records are sorted by age together. A larger namespace is shown in runs of this many.
const RUN: usize = 10_000;
/// The most records that one call of [`Publications::recent`] reads.
const MAX_READS: usize = 1000;

/// The namespaces that a listing covers.
#[derive(Clone, Copy)]
pub(crate) enum NamespaceFilter<'a> {
    One(&'a str),
    Where(&'a (dyn Fn(&str) -> bool + Sync)),
}

/// One listed record.
pub(crate) struct Row {
    pub(crate) namespace: String,
    pub(crate) key: String,
    /// The record, or the reason why it is unreadable.
    pub(crate) record: Result<Record<PublicationRecord>, String>,
}

/// Where a page of [`Publications::recent`] begins.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Position {
    /// The last store key of the previous run.
    pub(crate) after: Option<String>,
    /// How many records of this run were on earlier pages.
    pub(crate) skip: usize,
}

/// A page of publications, the most recently changed first.
pub(crate) struct Recent {
    pub(crate) publications: Vec<Publication>,
    pub(crate) unreadable: usize,
    /// Whether the namespace has more records than one run.
    pub(crate) in_runs: bool,
    pub(crate) next: Option<Position>,
}

impl Publications {
    /// The record of `key`, as it is in the store now.
    pub(crate) async fn read(
        &self,
        namespace: &str,
        key: &str,
    ) -> Result<Option<Record<PublicationRecord>>, Error> {
        Ok(self.repository.read(&paths::record(namespace, key)).await?)
    }

    /// Lists up to `limit` of a namespace's records, without reading them.
    pub(crate) async fn names(&self, namespace: &str, limit: usize) -> Result<Vec<Entry>, Error> {
        Ok(self.repository.list(&paths::records_of(namespace), None, limit).await?)
    }

    /// The namespaces that have records, among those that `filter` covers.
    pub(crate) async fn namespaces(
        &self,
        filter: NamespaceFilter<'_>,
    ) -> Result<Vec<String>, Error> {
        match filter {
            NamespaceFilter::One(namespace) => {
                validate_namespace(namespace)?;
                Ok(vec![namespace.to_owned()])
            }
            NamespaceFilter::Where(granted) => {
                let root = paths::name(paths::RECORDS);
                let folders = self.repository.list_folders(&root).await?;
                let namespaces = folders.iter().filter_map(|folder| paths::namespace_of(folder));
                Ok(namespaces.filter(|namespace| granted(namespace)).collect())
            }
        }
    }

    /// One page of records after `cursor`, and the next cursor unless this page is the last.
    pub(crate) async fn walk(
        &self,
        filter: NamespaceFilter<'_>,
        cursor: Option<&str>,
    ) -> Result<(Vec<Row>, Option<String>), Error> {
        let after = cursor.map(parse_cursor).transpose()?;
        let first = after.as_ref().and_then(paths::parse_record);
        let first = first.map(|(namespace, _)| paths::records_of(&namespace));
        let mut names = Vec::new();
        for namespace in self.namespaces(filter).await? {
            let folder = paths::records_of(&namespace);
            if first.as_ref().is_some_and(|first| folder < *first) {
                continue;
            }
            let after = after.as_ref().filter(|after| after.below(&folder).is_some());
            let entries = self.repository.list(&folder, after, PAGE - names.len()).await?;
            names.extend(entries.into_iter().map(|entry| entry.key));
            if names.len() == PAGE {
                break;
            }
        }
        let next = names.last().filter(|_| names.len() == PAGE).map(Key::to_string);
        let rows = stream::iter(names).map(|name| self.read_row(name)).buffered(CONCURRENT_CALLS);
        let rows: Vec<_> = rows.try_collect().await?;
        Ok((rows.into_iter().flatten().collect(), next))
    }

    /// Reads a listed record. Returns `None` if it has been deleted, or `name` is not a record's.
    pub(super) async fn read_row(&self, name: Key) -> Result<Option<Row>, Error> {
        let Some((namespace, key)) = paths::parse_record(&name) else { return Ok(None) };
        let record = match self.repository.read(&name).await {
            Err(error @ StoreError::Unreadable(_)) => Some(Err(error.to_string())),
            read => read?.map(Ok),
        };
        Ok(record.map(|record| Row { namespace, key: key.to_owned(), record }))
    }

    /// One page of the live publications, or with `all`, of the ended ones too.
    pub(crate) async fn list(
        &self,
        filter: NamespaceFilter<'_>,
        cursor: Option<&str>,
        all: bool,
    ) -> Result<PublicationPage, Error> {
        let (rows, next_cursor) = self.walk(filter, cursor).await?;
        let publications = (rows.into_iter())
            .filter_map(|row| self.present(row))
            .filter(|publication| all || publication.state == PublicationState::Live)
            .collect();
        Ok(make!(PublicationPage { publications, next_cursor }))
    }

    fn present(&self, Row { key, record, .. }: Row) -> Option<Publication> {
        let record = record.inspect_err(|cause| tracing::warn!(key, cause, "not listed")).ok()?;
        let live = self.live_in(Some(&record)).is_some();
        match record.body {
            PublicationRecord::Live(generation) => Some(make!(Publication {
                key,
                manifest_id: generation.manifest_id,
                identity: generation.identity,
                state: if live { PublicationState::Live } else { PublicationState::Expired },
                sha256: generation.contents.sha256,
                raw_size: generation.contents.raw_size,
                stored_size: generation.object.size,
                counts: generation.contents.counts,
                published_at: generation.published_at,
                retain_until: generation.retain_until,
            })),
            PublicationRecord::Retired(tombstone) => Some(make!(Publication {
                key,
                manifest_id: tombstone.manifest_id,
                identity: tombstone.identity,
                state: match tombstone.reason {
                    Reason::Invalidated => PublicationState::Invalidated,
                    Reason::Expired => PublicationState::Expired,
                    Reason::Damaged => PublicationState::Damaged,
                },
                sha256: tombstone.sha256,
                published_at: tombstone.published_at,
                retain_until: tombstone.retain_until.min(tombstone.retired_at),
            })),
            PublicationRecord::Reaping { .. } => None,
        }
    }

    /// Up to `limit` `wanted` publications, newest first, including ended ones. The store's listing
    /// gives the order, so no record after the last one shown is read.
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
        let mut run = self.repository.list(&folder, after.as_ref(), RUN).await?;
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
        // A listing's times may be whole seconds, so the page is sorted again by the records' own.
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
}
