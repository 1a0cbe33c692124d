//! Objects: uploaded once, and trusted only after they were read back whole through their URL.
//!
//! A replica reads each object whole once, however many keys name it. A URL that fails says nothing
//! about its object: only the store itself can show one to be missing or damaged.

use std::num::NonZeroUsize;
use std::sync::Arc;

use crate::runtime::Runtime;
use chrono::{DateTime, NaiveDate, Utc};
use futures::TryStreamExt;
use lru::LruCache;
use parking_lot::Mutex;
use pubgate_catalog::Header;
use pubgate_client::fetch::{Download, Encoding, Expected, FetchError};
use pubgate_storage::{Key, Location, StoreError};
use secrecy::ExposeSecret;

use super::urls::{blames_object, unusable_url};
use super::{BudgetOwner, Error, Manager, paths};
use crate::format::{Contents, StoredObject};
use crate::intake::{Compressed, Envelope};
use crate::runtime::SingleFlight;

const REMEMBERED: NonZeroUsize = NonZeroUsize::new(4096).unwrap();

/// A namespace, and the digest of an envelope.
type Holding = (String, String);

/// What this replica knows of objects, and its work on them.
pub(super) struct Objects {
    /// The objects that were read back whole, with what they were seen to hold.
    verified: Mutex<LruCache<Key, Seen>>,
    /// The longest-lived of them for each envelope.
    holding: Mutex<LruCache<Holding, StoredObject>>,
    uploads: SingleFlight<(Holding, NaiveDate), (StoredObject, Location)>,
    recoveries: SingleFlight<Key, Option<(Seen, Location)>>,
}

#[derive(Clone, PartialEq, Eq)]
struct Seen {
    sha256: String,
    catalog_version: i64,
    etag: Option<String>,
}

impl From<&Contents> for Seen {
    fn from(Contents { sha256, catalog_version, etag, .. }: &Contents) -> Self {
        Self { sha256: sha256.clone(), catalog_version: *catalog_version, etag: etag.clone() }
    }
}

impl Objects {
    pub(super) fn new(tasks: &Runtime) -> Self {
        Self {
            verified: Mutex::new(LruCache::new(REMEMBERED)),
            holding: Mutex::new(LruCache::new(REMEMBERED)),
            uploads: SingleFlight::new(tasks),
            recoveries: SingleFlight::new(tasks),
        }
    }

    fn remember(&self, namespace: &str, object: &StoredObject, seen: Seen) {
        let holding = (namespace.to_owned(), seen.sha256.clone());
        self.verified.lock().put(object.name.clone(), seen);
        let end = |object: &StoredObject| paths::end_of_object(&object.name);
        let mut known = self.holding.lock();
        if known.get(&holding).is_none_or(|known| end(known) <= end(object)) {
            known.put(holding, object.clone());
        }
    }

    /// Has the next user of this object read it whole again.
    pub(super) fn distrust(&self, name: &Key) {
        self.verified.lock().pop(name);
    }

    /// Has the next publication of this envelope upload it and read it back.
    pub(super) fn forget_holder(&self, namespace: &str, sha256: &str) {
        self.holding.lock().pop(&(namespace.to_owned(), sha256.to_owned()));
    }

    fn holder(&self, holding: &Holding, until: DateTime<Utc>) -> Option<StoredObject> {
        let object = self.holding.lock().get(holding).cloned()?;
        let lasts = paths::end_of_object(&object.name).is_some_and(|end| until <= end);
        (lasts && self.verified.lock().contains(&object.name)).then_some(object)
    }
}

impl Manager {
    /// An object that holds `envelope` and lasts until `retain_until`, and a working URL for it.
    pub(super) async fn store_object(
        self: &Arc<Self>,
        namespace: &str,
        envelope: &Arc<Envelope>,
        contents: &Contents,
        retain_until: DateTime<Utc>,
    ) -> Result<(StoredObject, Location), Error> {
        let holding = (namespace.to_owned(), envelope.sha256().to_owned());
        if let Some(object) = self.objects.holder(&holding, retain_until)
            && let Some(location) = self.issue_url(&object).await?
        {
            return Ok((object, location));
        }
        let last_day = retain_until.date_naive();
        let (this, envelope, contents) = (self.clone(), envelope.clone(), contents.clone());
        let namespace = namespace.to_owned();
        let upload = async move {
            let compressed = this.parts.intake.compress(&envelope).await?;
            let size = compressed.bytes.len() as u64;
            this.parts.intake.require_size(Encoding::Zstd, size)?;
            let name = paths::object(&namespace, last_day, &compressed.sha256);
            let object = StoredObject { name, size };
            let location = this.upload(&object, compressed, &contents).await?;
            this.objects.remember(&namespace, &object, (&contents).into());
            Ok((object, location))
        };
        self.objects.uploads.join((holding, last_day), upload).result().await
    }

    /// Creates an object and reads it back, overwriting it once if what came back was wrong.
    pub(super) async fn upload(
        &self,
        object: &StoredObject,
        Compressed { bytes: stored, .. }: &Compressed,
        contents: &Contents,
    ) -> Result<Location, Error> {
        let StoredObject { name, .. } = object;
        let stage = self.parts.metrics.stage("upload");
        self.parts.repository.create_object(name, stored.clone()).await?;
        drop(stage);

        let _stage = self.parts.metrics.stage("read_back");
        let location = self.locate(name).await?;
        let read_back = || {
            let (expected, sent) = (expectation(object, contents), stored.clone());
            // The frame that was sent has been opened already, while the rules were being checked.
            let verify = move |got: Download| match got.encoding() {
                Encoding::Zstd if *got.stored() == sent => Ok(()),
                _ => got.verify(&expected),
            };
            self.download(object, &location, verify)
        };
        let mut verdict = read_back().await?;
        if let Err(cause) = &verdict
            && blames_object(cause)
        {
            tracing::warn!(object = %name, %cause, "overwriting an object that did not read back");
            self.parts.repository.repair_object(name, stored.clone()).await?;
            verdict = read_back().await?;
        }
        verdict.map_err(|cause| unusable_url(name, &cause))?;
        Ok(location)
    }

    /// A working URL for an object that a record names, read whole first unless it has been.
    /// `None`: the store itself shows the object to be missing or damaged.
    pub(super) async fn recover_object(
        self: &Arc<Self>,
        namespace: &str,
        object: &StoredObject,
        contents: &Contents,
    ) -> Result<Option<Location>, Error> {
        let seen = self.objects.verified.lock().get(&object.name).cloned();
        let recovered = if let Some(seen) = seen {
            self.issue_url(object).await?.map(|location| (seen, location))
        } else {
            let examine = self.clone().examine(namespace.into(), object.clone(), contents.clone());
            self.objects.recoveries.join(object.name.clone(), examine).result().await?
        };
        match recovered {
            Some((seen, _)) if seen != contents.into() => {
                Err(unreadable(object, "its digest, version or etag is not the record's"))
            }
            recovered => Ok(recovered.map(|(_, location)| location)),
        }
    }

    /// The serving rules are not applied again: a publication outlives their growing stricter.
    async fn examine(
        self: Arc<Self>,
        namespace: String,
        object: StoredObject,
        contents: Contents,
    ) -> Result<Option<(Seen, Location)>, Error> {
        let _stage = self.parts.metrics.stage("recover");
        let Some((envelope, location)) = self.fetch_object(&object, &contents).await? else {
            return Ok(None);
        };
        let header = self.parts.runtime.compute(move || Header::read(envelope.bytes())).await?;
        let Header { catalog_version, etag, .. } =
            header.map_err(|_| unreadable(&object, "it is not an envelope"))?;
        let seen = Seen { sha256: contents.sha256, catalog_version, etag };
        self.objects.remember(&namespace, &object, seen.clone());
        Ok(Some((seen, location)))
    }

    /// The envelope in an object, checked by size and digest, and the URL that it came through.
    /// `None`: the store itself shows the object to be missing or damaged.
    pub(super) async fn fetch_object(
        &self,
        object: &StoredObject,
        contents: &Contents,
    ) -> Result<Option<(Arc<Envelope>, Location)>, Error> {
        let mut share = self
            .parts
            .intake
            .reserve(BudgetOwner::Gateway, contents.raw_size + object.size)
            .await?;
        let location = self.locate(&object.name).await?;
        let open = || {
            let expected = expectation(object, contents);
            self.download(object, &location, move |download| download.open(&expected))
        };
        let mut opened = open().await?;
        if opened.as_ref().is_err_and(|cause| !cause.is_transient())
            && self.damage(object, contents).await?.is_some()
        {
            return Ok(None);
        }
        if opened.as_ref().is_err_and(blames_object) {
            // Another replica may have restored it in between.
            opened = open().await?;
        }
        let bytes = opened.map_err(|cause| unusable_url(&object.name, &cause))?;
        share.shrink_to(contents.raw_size);
        Ok(Some((Envelope::new(bytes, contents.sha256.clone(), share), location)))
    }

    /// What is wrong with an object, going by the store's own copy of it.
    pub(super) async fn damage(
        &self,
        object: &StoredObject,
        contents: &Contents,
    ) -> Result<Option<String>, Error> {
        let Some(body) = self.parts.repository.read_object(&object.name, None).await? else {
            return Ok(Some("the object is missing".to_owned()));
        };
        if body.size != object.size {
            return Ok(Some(format!("the object is {} bytes, not {}", body.size, object.size)));
        }
        let stored = body.stream.try_fold(Vec::new(), async |mut stored, part| {
            stored.extend_from_slice(&part);
            Ok(stored)
        });
        let stored = stored.await?;
        if stored.len() as u64 != body.size {
            return Err(Error::unavailable(format!("reading {}: it was cut short", object.name)));
        }
        let download = Download::new(stored.into(), Encoding::Zstd, contents.raw_size);
        let expected = expectation(object, contents);
        let verdict = self.parts.runtime.compute(move || download.verify(&expected)).await?;
        Ok(verdict.err().map(|cause| cause.to_string()))
    }

    /// Whether the store has this object, at its size.
    pub(super) async fn is_present(&self, object: &StoredObject) -> Result<bool, Error> {
        Ok(self.parts.repository.object_size(&object.name).await? == Some(object.size))
    }

    /// Follows a URL, and has `check` judge what came, off the async threads.
    async fn download<T: Send + 'static>(
        &self,
        object: &StoredObject,
        location: &Location,
        check: impl FnOnce(Download) -> Result<T, FetchError> + Send + 'static,
    ) -> Result<Result<T, FetchError>, Error> {
        let Location { url, connect_to, .. } = location;
        match self
            .parts
            .objects
            .download(url.expose_secret(), connect_to.as_ref(), object.size)
            .await
        {
            Ok(download) => self.parts.runtime.compute(move || check(download)).await,
            Err(cause) => Ok(Err(cause)),
        }
    }
}

fn expectation(object: &StoredObject, contents: &Contents) -> Expected {
    Expected::new(&contents.sha256).raw_size(contents.raw_size).stored_size(object.size)
}

fn unreadable(object: &StoredObject, cause: &str) -> Error {
    StoreError::Unreadable(format!("it names {}, and {cause}", object.name)).into()
}
