//! Reads records without verifying or caching them, for operators. Every call reads a bounded page.

use std::cmp::Reverse;

use futures::{StreamExt, TryStreamExt, stream};
use pubgate_openapi::{Publication, PublicationPage, PublicationState, make, validate_namespace};
use pubgate_storage::{Entry, Key, Record, StoreError};

use super::Publications;
use crate::error::Error;
use crate::format::{PublicationRecord, Reason, paths};
use crate::store::{CONCURRENT_CALLS, NamespaceFilter, PAGE, parse_cursor};

/// How many records are listed and sorted by age at a time. A larger namespace is shown in
/// consecutive batches of this size, called runs.
const RUN: usize = 10_000;
/// The most records that one call of [`Publications::recent`] reads.
const MAX_READS: usize = 1000;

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
pub(crate) struct RecentPage {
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

    /// Returns the namespaces that have records and match `filter`.
    pub(crate) async fn namespaces(
        &self,
        filter: NamespaceFilter<'_>,
    ) -> Result<Vec<String>, Error> {
        Ok(filter.namespaces(&self.repository, paths::RECORDS).await?.0)
    }

    /// One page of records after `cursor`, and the next cursor unless this page is the last.
    pub(crate) async fn walk(
        &self,
        filter: NamespaceFilter<'_>,
        cursor: Option<&str>,
    ) -> Result<(Vec<Row>, Option<String>), Error> {
        let (names, next) = filter.page(&self.repository, paths::RECORDS, cursor).await?;
        Ok((self.read_rows(names).await?, next))
    }

    /// Reads listed records of publications or renderings.
    pub(crate) async fn read_rows(&self, names: Vec<Key>) -> Result<Vec<Row>, Error> {
        let rows = stream::iter(names).map(|name| self.read_row(name)).buffered(CONCURRENT_CALLS);
        Ok(rows.try_collect::<Vec<_>>().await?.into_iter().flatten().collect())
    }

    /// Returns at most one page of the publications whose keys begin with `digits`. No other record
    /// is read.
    pub(crate) async fn with_key(
        &self,
        namespace: &str,
        digits: &str,
    ) -> Result<PublicationPage, Error> {
        validate_namespace(namespace)?;
        if !(4..=64).contains(&digits.len()) || !digits.bytes().all(|byte| byte.is_ascii_hexdigit())
        {
            return Err(Error::InvalidRequest("`key` must be 4 to 64 hex digits".to_owned()));
        }
        let folder = paths::records_of(namespace);
        let start = paths::name(&format!("{folder}/{}", digits.to_ascii_lowercase()));
        let listed = self.repository.list(&folder, Some(&start), PAGE).await?;
        let names = listed
            .into_iter()
            .map(|entry| entry.key)
            .filter(|key| key.as_str().starts_with(start.as_str()));
        let rows = self.read_rows(names.collect()).await?;
        Ok(make!(PublicationPage {
            publications: rows.into_iter().filter_map(|row| self.present(row)).collect()
        }))
    }

    /// Reads a listed record. Returns `None` if it has been deleted, or if `name` is not a record
    /// name.
    pub(super) async fn read_row(&self, name: Key) -> Result<Option<Row>, Error> {
        let Some((namespace, key)) = paths::parse_record(&name) else { return Ok(None) };
        let record = match self.repository.read(&name).await {
            Err(error @ StoreError::Unreadable(_)) => Some(Err(error.to_string())),
            read => read?.map(Ok),
        };
        Ok(record.map(|record| Row { namespace, key: key.to_owned(), record }))
    }

    /// One page of the publications, live or ended.
    pub(crate) async fn list(
        &self,
        filter: NamespaceFilter<'_>,
        cursor: Option<&str>,
    ) -> Result<PublicationPage, Error> {
        let (rows, next_cursor) = self.walk(filter, cursor).await?;
        let publications = rows.into_iter().filter_map(|row| self.present(row)).collect();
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
                published_by: generation.published_by,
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
                published_by: tombstone.published_by,
                retain_until: tombstone.retain_until.min(tombstone.retired_at),
            })),
            PublicationRecord::Reaping { .. } => None,
        }
    }

    /// Returns up to `limit` publications that satisfy `wanted`, newest first, including ended
    /// ones. They are ordered by the store's listing, so records after the last one shown need not
    /// be read.
    pub(crate) async fn recent(
        &self,
        namespace: &str,
        from: &Position,
        limit: usize,
        wanted: impl Fn(&Publication) -> bool,
    ) -> Result<RecentPage, Error> {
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
        // A listing's timestamps may have only whole seconds, so the page is sorted again by the
        // timestamps in the records.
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
        Ok(RecentPage { publications, unreadable, in_runs, next })
    }
}
