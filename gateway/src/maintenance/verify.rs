//! Verifies the store a page at a time, and reports what is damaged in each kind of record. A repair
//! never guesses the contents of a damaged record.

use std::collections::{BTreeMap, HashMap};

use futures::{StreamExt, TryStreamExt, stream};
use pubgate_openapi::{Damage, Revocations, VerifyReport, make};
use pubgate_storage::{Key, StoreError};
use serde::de::DeserializeOwned;

use super::Maintenance;
use crate::error::Error;
use crate::format::paths::{self, ATTACHMENTS, HISTORIES, LEASES, RECORDS, RENDERINGS};
use crate::format::{
    AppliedEntry, AttachmentRecord, Generation, HistoryRecord, LeaseRecord, Reason,
};
use crate::objects::ObjectDamage;
use crate::publications::Row;
use crate::store::{CONCURRENT_CALLS, NamespaceFilter, bad_cursor};

const FOLDERS: [&str; 5] = [RECORDS, HISTORIES, LEASES, RENDERINGS, ATTACHMENTS];
/// Lower than the concurrency for records, because each download uses memory and CPU time.
const CONCURRENT_OBJECTS: usize = 8;
const REPLACE: &str = "restore it from a backup, or delete it";
const LOST_HEADERS: &str = "the object has lost its Content-Encoding, so readers cannot decode it";

impl Maintenance {
    /// Verifies one page. When a folder is finished, the same call continues with the next folder.
    /// It stops at the first folder that has more pages. The revocations belong to no namespace, and
    /// are verified only `with_revocations`.
    pub(crate) async fn verify(
        &self,
        filter: NamespaceFilter<'_>,
        mut cursor: Option<&str>,
        with_revocations: bool,
        repair: bool,
    ) -> Result<VerifyReport, Error> {
        let folder_of = |cursor: &str| {
            FOLDERS.iter().position(|folder| cursor.split('/').next() == Some(folder))
        };
        let first = cursor.map_or(Some(0), folder_of).ok_or_else(bad_cursor)?;
        let mut report = VerifyReport::default();
        if with_revocations && cursor.is_none() {
            report.damaged.extend(self.verify_revocations().await?);
        }
        for &folder in &FOLDERS[first..] {
            let (names, next) = filter.page(&self.repository, folder, cursor.take()).await?;
            report.next_cursor = next;
            if [RECORDS, RENDERINGS].contains(&folder) {
                let rows = self.publications.read_rows(names).await?;
                self.verify_publications(folder, rows, repair, &mut report).await?;
            } else {
                match folder {
                    HISTORIES => report.histories = names.len() as u64,
                    LEASES => report.leases = names.len() as u64,
                    _ => {}
                }
                let concurrency =
                    if folder == HISTORIES { CONCURRENT_OBJECTS } else { CONCURRENT_CALLS };
                let verify = |name: Key| async move {
                    match folder {
                        HISTORIES => self.verify_history(&name, repair).await,
                        LEASES => self.verify_lease(&name, repair).await.map(Vec::from_iter),
                        _ => self.verify_attachments(&name, repair).await.map(Vec::from_iter),
                    }
                };
                report.damaged.extend(
                    stream::iter(names).map(verify).buffered(concurrency).try_concat().await?,
                );
            }
            if report.next_cursor.is_some() {
                break;
            }
        }
        Ok(report)
    }

    /// Verifies publications or renderings. Each object is read once, however many of them share it.
    async fn verify_publications(
        &self,
        folder: &str,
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
            let record = record.and_then(|record| match self.publications.live_in(Some(&record)) {
                Some(generation) if generation.target(&key).is_err() => {
                    Err(format!("the record is that of {}", generation.identity))
                }
                _ => Ok(record),
            });
            let record = match record {
                Ok(record) => record,
                Err(cause) => {
                    let repaired =
                        repair && self.publications.clear_damaged(folder, &namespace, &key).await?;
                    let name = paths::record_in(folder, &namespace, &key);
                    let detail = if repair && !repaired {
                        format!("{cause}; {REPLACE}: {name}")
                    } else {
                        cause
                    };
                    report.checked += u64::from(folder == RECORDS);
                    let kind = if folder == RECORDS { "record" } else { "rendering" }.into();
                    report.damaged.push(make!(Damage { kind, namespace, key, detail, repaired }));
                    continue;
                }
            };
            let Some(generation) = self.publications.live_in(Some(&record)) else { continue };
            report.checked += u64::from(folder == RECORDS);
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
                let detail = format!("{cause}; {REPLACE} and deploy again");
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
        let Some(detail) = self.unreadable::<LeaseRecord>(name).await? else { return Ok(None) };
        let repaired = repair && self.leases.clear_damaged(name).await?;
        let (kind, key) = ("lease".into(), key.into());
        Ok(Some(make!(Damage { kind, namespace, key, detail, repaired })))
    }

    async fn verify_attachments(&self, name: &Key, repair: bool) -> Result<Option<Damage>, Error> {
        let Some(detail) = self.unreadable::<AttachmentRecord>(name).await? else {
            return Ok(None);
        };
        let repaired = repair && self.attachments.clear_damaged(name).await?;
        Ok(Some(make!(Damage { kind: "attachments".into(), detail, repaired })))
    }

    /// The record is never cleared, because that would make revoked tokens valid again.
    async fn verify_revocations(&self) -> Result<Option<Damage>, Error> {
        let cause = self.unreadable::<Revocations>(&paths::name(paths::REVOCATIONS)).await?;
        Ok(cause.map(|cause| {
            let detail = format!("{cause}; no replica can start, so {REPLACE} and revoke again");
            make!(Damage { kind: "revocations".into(), detail })
        }))
    }

    /// Why a record cannot be parsed. `None` if it can be, or does not exist.
    async fn unreadable<T: DeserializeOwned>(&self, name: &Key) -> Result<Option<String>, Error> {
        match self.repository.read::<T>(name).await {
            Err(StoreError::Unreadable(cause)) => Ok(Some(cause)),
            read => Ok(read.map(|_| None)?),
        }
    }
}
