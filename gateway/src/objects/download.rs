//! Reads the objects that records refer to, and checks them against those records. No read goes
//! past the object's recorded size.

use std::sync::Arc;

use bytes::Bytes;
use futures::TryStreamExt;
use pubgate_catalog::Header;
use pubgate_client::fetch::{Download, Encoding, Expected, FetchError};
use pubgate_storage::{Location, StoreError};
use secrecy::ExposeSecret;

use super::urls::{blames_object, unusable_url};
use super::verified::ObservedContents;
use super::{Found, Objects};
use crate::error::Error;
use crate::format::{Contents, StoredObject};
use crate::intake::{BudgetOwner, Envelope, sha256_hex};

impl Objects {
    /// Returns a working URL for an object. If this replica has not verified the object yet, it
    /// first downloads and verifies it.
    pub(crate) async fn recover(
        self: &Arc<Self>,
        namespace: &str,
        object: &StoredObject,
        contents: &Contents,
    ) -> Result<Found<Location>, Error> {
        let recovered = if let Some(observed) = self.verified.get(&object.name) {
            self.issue_url(object).await?.map(|location| (observed, location))
        } else {
            let verify = self.clone().verify(namespace.into(), object.clone(), contents.clone());
            self.recoveries.join(object.name.clone(), verify).result().await?
        };
        match recovered {
            Found::Intact((observed, _)) if observed != contents.into() => {
                Err(unreadable(object, "its digest, version or etag is not the record's"))
            }
            recovered => Ok(recovered.map(|(_, location)| location)),
        }
    }

    /// Checks that an object holds `contents`. The serving rules are not applied again, so a
    /// publication stays valid when a later release makes them stricter.
    async fn verify(
        self: Arc<Self>,
        namespace: String,
        object: StoredObject,
        contents: Contents,
    ) -> Result<Found<(ObservedContents, Location)>, Error> {
        let _stage = self.metrics.stage("recover");
        let found = match self.match_stored_digest(&object, &contents).await? {
            Some(location) => Found::Intact(((&contents).into(), location)),
            None => self.observe(&object, &contents).await?,
        };
        if let Found::Intact((observed, _)) = &found {
            self.verified.insert(&namespace, &object, observed.clone());
        }
        Ok(found)
    }

    /// Returns an object's URL if it gives exactly the bytes that the record's writer verified,
    /// which then need not be decompressed. `None` proves nothing about the object.
    async fn match_stored_digest(
        &self,
        object: &StoredObject,
        contents: &Contents,
    ) -> Result<Option<Location>, Error> {
        let Some(digest) = object.verified_digest(contents) else { return Ok(None) };
        let _reservation = self.intake.reserve(BudgetOwner::Gateway, object.size).await?;
        let (location, digest) = (self.sign(&object.name).await?, digest.to_owned());
        let matches = move |got: Download| {
            Ok(got.encoding() == Encoding::Zstd && sha256_hex(got.stored()) == digest)
        };
        match self.download(object, &location, matches).await? {
            Err(cause) if cause.is_transient() => Err(unusable_url(&object.name, &cause)),
            matched => Ok(matched.unwrap_or(false).then_some(location)),
        }
    }

    /// Decompresses an object, checks its size and digest, and reads its header.
    async fn observe(
        &self,
        object: &StoredObject,
        contents: &Contents,
    ) -> Result<Found<(ObservedContents, Location)>, Error> {
        let Found::Intact((envelope, location)) = self.fetch(object, contents).await? else {
            return Ok(Found::Damaged);
        };
        let header = self.runtime.compute(move || Header::read(envelope.bytes())).await?;
        let Header { catalog_version, etag, .. } =
            header.map_err(|_| unreadable(object, "it is not an envelope"))?;
        let observed = ObservedContents { sha256: contents.sha256.clone(), catalog_version, etag };
        Ok(Found::Intact((observed, location)))
    }

    /// Downloads an object and checks its size and digest. Returns the envelope, and the URL that
    /// it was downloaded from.
    pub(crate) async fn fetch(
        &self,
        object: &StoredObject,
        contents: &Contents,
    ) -> Result<Found<(Arc<Envelope>, Location)>, Error> {
        let mut reservation =
            self.intake.reserve(BudgetOwner::Gateway, contents.raw_size + object.size).await?;
        let location = self.sign(&object.name).await?;
        let open = || {
            let expected = expectation(object, contents);
            self.download(object, &location, move |download| download.open(&expected))
        };
        let mut opened = open().await?;
        if opened.as_ref().is_err_and(|cause| !cause.is_transient())
            && self.read_from_store(object, contents).await?.is_err()
        {
            return Ok(Found::Damaged);
        }
        if opened.as_ref().is_err_and(blames_object) {
            // The store's copy is intact now, so another replica restored it after the first read.
            opened = open().await?;
        }
        let bytes = opened.map_err(|cause| unusable_url(&object.name, &cause))?;
        reservation.shrink_to(contents.raw_size);
        Ok(Found::Intact((Envelope::new(bytes, contents.sha256.clone(), reservation), location)))
    }

    /// Reads and verifies an object directly from the store, not through a URL. Returns the stored
    /// bytes, or an inner error that describes the damage.
    pub(super) async fn read_from_store(
        &self,
        object: &StoredObject,
        contents: &Contents,
    ) -> Result<Result<Bytes, String>, Error> {
        let Some(body) = self.repository.read_object(&object.name, None).await? else {
            return Ok(Err("the object is missing".to_owned()));
        };
        if body.size != object.size {
            return Ok(Err(format!("the object is {} bytes, not {}", body.size, object.size)));
        }
        let stored = body.stream.try_fold(Vec::new(), async |mut stored, part| {
            stored.extend_from_slice(&part);
            Ok(stored)
        });
        let download = Download::new(stored.await?.into(), Encoding::Zstd, contents.raw_size);
        let expected = expectation(object, contents);
        self.runtime
            .compute(move || {
                download
                    .verify(&expected)
                    .map(|()| download.stored().clone())
                    .map_err(|cause| cause.to_string())
            })
            .await
    }

    /// Whether the store has this object at its recorded size.
    pub(crate) async fn is_present(&self, object: &StoredObject) -> Result<bool, Error> {
        Ok(self.repository.object_size(&object.name).await? == Some(object.size))
    }

    /// Follows an object's URL, and runs `check` on the download off the async threads.
    pub(super) async fn download<T: Send + 'static>(
        &self,
        object: &StoredObject,
        Location { url, connect_to, .. }: &Location,
        check: impl FnOnce(Download) -> Result<T, FetchError> + Send + 'static,
    ) -> Result<Result<T, FetchError>, Error> {
        match self.transport.download(url.expose_secret(), connect_to.as_ref(), object.size).await {
            Ok(download) => self.runtime.compute(move || check(download)).await,
            Err(cause) => Ok(Err(cause)),
        }
    }
}

pub(super) fn expectation(object: &StoredObject, contents: &Contents) -> Expected {
    Expected::new(&contents.sha256).raw_size(contents.raw_size).stored_size(object.size)
}

fn unreadable(object: &StoredObject, cause: &str) -> Error {
    StoreError::Unreadable(format!("it names {}, and {cause}", object.name)).into()
}
