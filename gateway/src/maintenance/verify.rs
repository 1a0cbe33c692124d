//! Verifies the store a page at a time, and reports what is damaged: first publications, then
//! histories, then leases. A repair never guesses the contents of a damaged record.

use std::collections::{BTreeMap, HashMap};

use futures::{StreamExt, TryStreamExt, stream};
use pubgate_openapi::{Damage, VerifyReport, make};
use pubgate_storage::{Key, StoreError};

use super::Maintenance;
use crate::error::Error;
use crate::format::paths::{self, HISTORIES, LEASES, RECORDS};
use crate::format::{AppliedEntry, Generation, HistoryRecord, LeaseRecord, Reason};
use crate::objects::ObjectDamage;
use crate::publications::Row;
use crate::store::{CONCURRENT_CALLS, NamespaceFilter, bad_cursor};

const FOLDERS: [&str; 3] = [RECORDS, HISTORIES, LEASES];
/// Lower than the concurrency for records, because each download uses memory and CPU time.
const CONCURRENT_OBJECTS: usize = 8;
const LOST_HEADERS: &str = "the object has lost its Content-Encoding, so readers cannot decode it";

impl Maintenance {
    /// Verifies one page. When a folder is finished, the same call continues with the next folder.
    /// It stops at the first folder that has more pages.
    pub(crate) async fn verify(
        &self,
        filter: NamespaceFilter<'_>,
        mut cursor: Option<&str>,
        repair: bool,
    ) -> Result<VerifyReport, Error> {
        let folder_of = |cursor: &str| {
            FOLDERS.iter().position(|folder| cursor.split('/').next() == Some(folder))
        };
        let first = cursor.map_or(Some(0), folder_of).ok_or_else(bad_cursor)?;
        let mut report = VerifyReport::default();
        for &folder in &FOLDERS[first..] {
            if folder == RECORDS {
                let (rows, next) = self.publications.walk(filter, cursor.take()).await?;
                self.verify_publications(rows, repair, &mut report).await?;
                report.next_cursor = next;
            } else {
                let (names, next) = filter.page(&self.repository, folder, cursor.take()).await?;
                let (count, concurrency) = match folder {
                    HISTORIES => (&mut report.histories, CONCURRENT_OBJECTS),
                    _ => (&mut report.leases, CONCURRENT_CALLS),
                };
                *count = names.len() as u64;
                let verify = |name: Key| async move {
                    match folder {
                        HISTORIES => self.verify_history(&name, repair).await,
                        _ => self.verify_lease(&name, repair).await.map(Vec::from_iter),
                    }
                };
                report.damaged.extend(
                    stream::iter(names).map(verify).buffered(concurrency).try_concat().await?,
                );
                report.next_cursor = next;
            }
            if report.next_cursor.is_some() {
                break;
            }
        }
        Ok(report)
    }

    /// Reads each object once, however many of the publications share it.
    async fn verify_publications(
        &self,
        rows: Vec<Row>,
        repair: bool,
        report: &mut VerifyReport,
    ) -> Result<(), Error> {
        let live =
            rows.iter().filter_map(|row| self.publications.live_in(row.record.as_ref().ok()));
        let objects = BTreeMap::from_iter(live.map(|one| (one.object.name.clone(), one.clone())));
        let inspect = |(name, Generation { object, contents, .. })| async move {
            Ok::<_, Error>((name, self.objects.inspect(&object, &contents, repair).await?))
        };
        let inspected: HashMap<Key, _> = stream::iter(objects)
            .map(inspect)
            .buffer_unordered(CONCURRENT_OBJECTS)
            .try_collect()
            .await?;

        for Row { namespace, key, record } in rows {
            let record = match record {
                Ok(record) => record,
                Err(detail) => {
                    let repaired =
                        repair && self.publications.clear_damaged(&namespace, &key).await?;
                    report.checked += 1;
                    report.damaged.push(make!(Damage {
                        kind: "record".into(),
                        namespace,
                        key,
                        detail,
                        repaired
                    }));
                    continue;
                }
            };
            let Some(generation) = self.publications.live_in(Some(&record)) else { continue };
            report.checked += 1;
            let (kind, detail, repaired) =
                match inspected.get(&generation.object.name).cloned().flatten() {
                    None => continue,
                    Some(ObjectDamage::Headers { repaired }) => {
                        ("object_headers", LOST_HEADERS.into(), repaired)
                    }
                    Some(ObjectDamage::Bytes(detail)) => {
                        let retire =
                            self.publications.retire(&key, generation, &record, Reason::Damaged);
                        ("object", detail, repair && retire.await?)
                    }
                };
            let (kind, manifest_id) = (kind.to_owned(), Some(generation.manifest_id.clone()));
            report.damaged.push(make!(Damage {
                kind,
                namespace,
                key,
                manifest_id,
                detail,
                repaired
            }));
        }
        Ok(())
    }

    async fn verify_history(&self, name: &Key, repair: bool) -> Result<Vec<Damage>, Error> {
        let Some((namespace, digest)) = paths::parse_history(name) else { return Ok(Vec::new()) };
        let record = match self.repository.read::<HistoryRecord>(name).await {
            Err(StoreError::Unreadable(cause)) => {
                let detail =
                    format!("{cause}; restore it from a backup, or delete it and deploy again");
                return Ok(vec![make!(Damage {
                    kind: "history".into(),
                    namespace,
                    key: digest.into(),
                    detail
                })]);
            }
            read => read?,
        };
        let mut damaged = Vec::new();
        for entry in record.map(|record| record.body.entries).unwrap_or_default() {
            let (kind, cause, repaired) =
                match self.objects.inspect(&entry.copy, &entry.contents, repair).await? {
                    None => continue,
                    Some(ObjectDamage::Headers { repaired }) => {
                        ("object_headers", LOST_HEADERS.into(), repaired)
                    }
                    Some(ObjectDamage::Bytes(cause)) => {
                        ("history_copy", cause, repair && self.histories.restore(&entry).await?)
                    }
                };
            let AppliedEntry { sequence, identity, key, manifest_id, .. } = entry;
            damaged.push(make!(Damage {
                kind: kind.into(),
                namespace: namespace.clone(),
                key,
                manifest_id: Some(manifest_id),
                detail: format!("the copy for @{sequence}, {identity}: {cause}"),
                repaired,
            }));
        }
        Ok(damaged)
    }

    async fn verify_lease(&self, name: &Key, repair: bool) -> Result<Option<Damage>, Error> {
        let Some((namespace, key)) = paths::parse_record(name) else { return Ok(None) };
        match self.repository.read::<LeaseRecord>(name).await {
            Err(StoreError::Unreadable(detail)) => {
                let repaired = repair && self.leases.clear_damaged(name).await?;
                Ok(Some(make!(Damage {
                    kind: "lease".into(),
                    namespace,
                    key: key.into(),
                    detail,
                    repaired
                })))
            }
            read => Ok(read.map(|_| None)?),
        }
    }
}
