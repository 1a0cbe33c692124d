//! Copies one store into another, with no gateway running on either.
//!
//! Every object is checked against the digest in its name, and everything that is written is read back.
//! A record is written after the objects that it names, so an interrupted copy is a usable store, and
//! running it again copies only what is missing or has changed. Leases and renderings are left out,
//! because a gateway makes them again.

use std::collections::HashMap;

use aws_lc_rs::digest::{SHA256, digest};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use pubgate_openapi::Revocations;
use pubgate_storage::{Key, RecordCopy, Repository, StoreError};
use serde::{Deserialize, Serialize};

use crate::format::paths::{self, HISTORIES, OBJECTS, RECORDS};
use crate::format::{HistoryRecord, PublicationRecord};
use crate::store::CONCURRENT_CALLS;

const PAGE: usize = 1000;
/// Each object is held in memory twice while it is copied.
const CONCURRENT_OBJECTS: usize = 4;

/// What a copy did.
#[derive(Default, Serialize)]
pub(crate) struct CopyReport {
    pub(crate) objects: u64,
    pub(crate) bytes: u64,
    pub(crate) records: u64,
    /// The objects and records that the destination already had.
    pub(crate) unchanged: u64,
    /// One message for each record or object that is damaged in the source, and for each record
    /// that conflicts with the destination's.
    pub(crate) problems: Vec<String>,
}

pub(crate) struct StoreCopy<'a> {
    from: &'a Repository,
    to: &'a Repository,
    overwrite: bool,
    on_key: &'a dyn Fn(),
    /// The objects that have been tried, and whether the destination has each.
    objects: Mutex<HashMap<Key, bool>>,
    report: Mutex<CopyReport>,
}

impl<'a> StoreCopy<'a> {
    /// Runs the copy, and calls `on_key` after each key. With `overwrite`, a destination record is
    /// replaced even if it is not an earlier state of the source record.
    pub(crate) async fn run(
        from: &'a Repository,
        to: &'a Repository,
        overwrite: bool,
        on_key: &'a dyn Fn(),
    ) -> Result<CopyReport, StoreError> {
        let copy = Self {
            from,
            to,
            overwrite,
            on_key,
            objects: Mutex::default(),
            report: Mutex::default(),
        };
        copy.record(paths::name(paths::REVOCATIONS)).await?;
        copy.each(OBJECTS, CONCURRENT_OBJECTS, async |name| copy.object(&name).await.map(drop))
            .await?;
        for folder in [RECORDS, HISTORIES] {
            copy.each(folder, CONCURRENT_CALLS, async |name| copy.record(name).await).await?;
        }
        let mut report = copy.report.into_inner();
        report.problems.sort();
        Ok(report)
    }

    async fn each(
        &self,
        folder: &str,
        concurrency: usize,
        copy: impl AsyncFn(Key) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        let mut after = None;
        loop {
            let page = self.from.list(&paths::name(folder), after.as_ref(), PAGE).await?;
            after = page.get(PAGE - 1).map(|last| last.key.clone());
            let copies =
                stream::iter(page).map(|entry| copy(entry.key)).buffer_unordered(concurrency);
            copies.map_ok(|()| (self.on_key)()).try_collect::<()>().await?;
            if after.is_none() {
                return Ok(());
            }
        }
    }

    /// Copies one object if needed. Returns whether the destination now has an intact copy.
    async fn object(&self, name: &Key) -> Result<bool, StoreError> {
        let tried = self.objects.lock().get(name).copied();
        let Some(sha256) = paths::digest_of_object(name).filter(|_| tried.is_none()) else {
            return Ok(tried.unwrap_or(false));
        };
        let is_intact = |bytes: &Bytes| hex::encode(digest(&SHA256, bytes)) == sha256;
        let is_there = async || {
            Ok::<_, StoreError>(read(self.to, name).await?.is_some_and(|bytes| is_intact(&bytes)))
        };
        let copied = if is_there().await? {
            self.report.lock().unchanged += 1;
            true
        } else if let Some(bytes) = read(self.from, name).await?.filter(is_intact) {
            self.to.repair_object(name, bytes.clone()).await?;
            if !is_there().await? {
                return Err(StoreError::Unavailable(format!(
                    "{name} does not read back as it was written"
                )));
            }
            let mut report = self.report.lock();
            report.objects += 1;
            report.bytes += bytes.len() as u64;
            true
        } else {
            false
        };
        self.objects.lock().insert(name.clone(), copied);
        Ok(copied)
    }

    async fn record(&self, name: Key) -> Result<(), StoreError> {
        let Some((bytes, _)) = self.from.read_raw(&name).await? else { return Ok(()) };
        let problem = |text: String| self.report.lock().problems.push(format!("{name}: {text}"));
        match needed_objects(&name, &bytes) {
            // The source may be in use, so a record can name an object that is newer than the listing.
            Ok(objects) => {
                for object in objects {
                    if !self.object(&object).await? {
                        problem(format!("its object {object} is missing or damaged in the source"));
                    }
                }
            }
            // A damaged record must not overwrite an intact one in a backup.
            Err(cause) => {
                problem(format!("it cannot be read in the source, and was left out ({cause})"));
                return Ok(());
            }
        }
        let copied = match name.as_str() {
            paths::REVOCATIONS => self.revocations(&name, bytes).await?,
            _ => self.to.copy_record(&name, bytes, self.overwrite).await?,
        };
        match copied {
            RecordCopy::Written => self.report.lock().records += 1,
            RecordCopy::AlreadyThere => self.report.lock().unchanged += 1,
            RecordCopy::Conflict if self.overwrite && name.as_str() == paths::REVOCATIONS => {
                problem(
                    "each store revokes tokens that the other does not; revoke the source's again"
                        .into(),
                )
            }
            RecordCopy::Conflict => {
                problem("the destination has another state of it; --overwrite replaces that".into())
            }
        }
        Ok(())
    }

    /// Copies the revocations. `overwrite` never removes one of the destination's, because restoring
    /// a backup would then make revoked tokens valid again.
    async fn revocations(&self, name: &Key, bytes: Bytes) -> Result<RecordCopy, StoreError> {
        let copied = self.to.copy_record(name, bytes.clone(), false).await?;
        if copied != RecordCopy::Conflict || !self.overwrite {
            return Ok(copied);
        }
        let parse = |bytes: &[u8]| serde_json::from_slice::<Revocations>(bytes).unwrap_or_default();
        let there = self.to.read_raw(name).await?.map(|(bytes, _)| bytes).unwrap_or_default();
        let (source, destination) = (parse(&bytes), parse(&there));
        if covers(&destination, &source) && !destination.revocations.is_empty() {
            Ok(RecordCopy::AlreadyThere)
        } else if covers(&source, &destination) {
            self.to.copy_record(name, bytes, true).await
        } else {
            Ok(RecordCopy::Conflict)
        }
    }
}

/// Whether `all` revokes every token that `some` does.
fn covers(all: &Revocations, some: &Revocations) -> bool {
    some.revocations.iter().all(|one| {
        all.revocations.iter().any(|it| {
            (&it.issuer, &it.id, &it.subject) == (&one.issuer, &one.id, &one.subject)
                && it.revoked_at >= one.revoked_at
        })
    })
}

/// Parses `record`, and returns the objects that it depends on.
fn needed_objects(name: &Key, record: &[u8]) -> serde_json::Result<Vec<Key>> {
    #[derive(Deserialize)]
    struct AnyRecord {}
    Ok(match name.as_str().split('/').next() {
        Some(HISTORIES) => {
            let history: HistoryRecord = serde_json::from_slice(record)?;
            history.entries.into_iter().map(|entry| entry.copy.name).collect()
        }
        Some(RECORDS) => match serde_json::from_slice(record)? {
            PublicationRecord::Live(live) if live.retain_until > chrono::Utc::now() => {
                vec![live.object.name]
            }
            _ => Vec::new(),
        },
        _ => serde_json::from_slice(record).map(|AnyRecord {}| Vec::new())?,
    })
}

async fn read(store: &Repository, name: &Key) -> Result<Option<Bytes>, StoreError> {
    let Some(body) = store.read_object(name, None).await? else { return Ok(None) };
    Ok(Some(body.stream.try_collect::<Vec<_>>().await?.concat().into()))
}
