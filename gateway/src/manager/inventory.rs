//! Walking the records, a bounded page at a time, for lists and verification. A walk reaches only
//! the namespaces that its caller may see.

use std::collections::HashMap;

use futures::{StreamExt, TryStreamExt, stream};
use pubgate_openapi::{
    Damage, Publication, PublicationPage, PublicationState, VerifyReport, make, validate_namespace,
};
use pubgate_storage::{Key, Record, StoreError};

use super::{CONCURRENT_CALLS, Error, Manager, paths};
use crate::format::{Generation, PublicationRecord, Reason};
use crate::store::parse_cursor;

const PAGE: usize = 200;

/// The namespaces that a walk covers.
#[derive(Clone, Copy)]
pub(crate) enum Reach<'a> {
    One(&'a str),
    Where(&'a (dyn Fn(&str) -> bool + Sync)),
}

/// One record of a walk.
pub(super) struct Row {
    pub(super) namespace: String,
    pub(super) key: String,
    /// Or why it is unreadable.
    pub(super) record: Result<Record<PublicationRecord>, String>,
}

impl Manager {
    /// The namespaces that have records, among those in `reach`.
    pub(crate) async fn namespaces(&self, reach: Reach<'_>) -> Result<Vec<String>, Error> {
        match reach {
            Reach::One(namespace) => {
                validate_namespace(namespace)?;
                Ok(vec![namespace.to_owned()])
            }
            Reach::Where(granted) => {
                let root = paths::name(paths::RECORDS);
                let folders = self.parts.repository.list_folders(&root).await?;
                let namespaces = folders.iter().filter_map(|folder| paths::namespace_of(folder));
                Ok(namespaces.filter(|namespace| granted(namespace)).collect())
            }
        }
    }

    /// The records after `cursor`, and the cursor after them unless they are the last.
    pub(super) async fn walk(
        &self,
        reach: Reach<'_>,
        cursor: Option<&str>,
    ) -> Result<(Vec<Row>, Option<String>), Error> {
        let after = cursor.map(parse_cursor).transpose()?;
        let first = after.as_ref().and_then(paths::parse_record);
        let first = first.map(|(namespace, _)| paths::records_of(&namespace));
        let mut names = Vec::new();
        for namespace in self.namespaces(reach).await? {
            let folder = paths::records_of(&namespace);
            if first.as_ref().is_some_and(|first| folder < *first) {
                continue;
            }
            let after = after.as_ref().filter(|after| after.below(&folder).is_some());
            let entries = self.parts.repository.list(&folder, after, PAGE - names.len()).await?;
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

    /// `None` for a name that is not a record's, or is gone.
    pub(super) async fn read_row(&self, name: Key) -> Result<Option<Row>, Error> {
        let Some((namespace, key)) = paths::parse_record(&name) else { return Ok(None) };
        let record = match self.parts.repository.read(&name).await {
            Err(error @ StoreError::Unreadable(_)) => Some(Err(error.to_string())),
            read => read?.map(Ok),
        };
        Ok(record.map(|record| Row { namespace, key: key.to_owned(), record }))
    }

    /// One page of the live publications, or with `all`, of the ended ones too.
    pub(crate) async fn list(
        &self,
        reach: Reach<'_>,
        cursor: Option<&str>,
        all: bool,
    ) -> Result<PublicationPage, Error> {
        let (rows, next_cursor) = self.walk(reach, cursor).await?;
        let publications = (rows.into_iter())
            .filter_map(|row| self.present(row))
            .filter(|publication| all || publication.state == PublicationState::Live)
            .collect();
        Ok(make!(PublicationPage { publications, next_cursor }))
    }

    pub(super) fn present(&self, Row { key, record, .. }: Row) -> Option<Publication> {
        let record = record.inspect_err(|cause| tracing::warn!(key, cause, "not listed")).ok()?;
        let live = self.published(Some(&record)).is_some();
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

    /// Reads the objects of one page of live publications whole, each once. With `repair`, those
    /// that are missing or damaged are retired, so that the next worker builds them again.
    pub(crate) async fn verify(
        &self,
        reach: Reach<'_>,
        cursor: Option<&str>,
        repair: bool,
    ) -> Result<VerifyReport, Error> {
        let (rows, next_cursor) = self.walk(reach, cursor).await?;
        let mut report = make!(VerifyReport { next_cursor });
        let mut examined: HashMap<Key, Option<String>> = HashMap::new();
        for Row { namespace, key, record } in rows {
            let record = match record {
                Ok(record) => record,
                Err(detail) => {
                    report.checked += 1;
                    report.damaged.push(make!(Damage { namespace, key, detail }));
                    continue;
                }
            };
            let Some(generation) = self.published(Some(&record)) else { continue };
            let Generation { object, contents, .. } = generation;
            report.checked += 1;
            if !examined.contains_key(&object.name) {
                examined.insert(
                    object.name.clone(),
                    self.parts.objects.damage(object, contents).await?,
                );
            }
            let Some(detail) = examined[&object.name].clone() else { continue };
            let repaired =
                repair && self.retire(&key, generation, &record, Reason::Damaged).await?;
            let manifest_id = Some(generation.manifest_id.clone());
            report.damaged.push(make!(Damage { namespace, key, manifest_id, detail, repaired }));
        }
        Ok(report)
    }
}
