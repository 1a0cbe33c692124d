//! Uploads an object and reads it back through its URL. Equal envelopes share one upload.

use std::sync::Arc;

use bytes::Bytes;
use chrono::{DateTime, Utc};
use futures::future::try_join;
use pubgate_client::fetch::{Download, Encoding};
use pubgate_storage::{Key, Location};

use super::download::expectation;
use super::urls::{blames_object, unusable_url};
use super::{Found, Objects, Quota};
use crate::error::Error;
use crate::format::{Contents, StoredObject, paths};
use crate::intake::Envelope;

/// An object that has been fully read back, with its contents and a working URL. Only this module
/// can construct one, so a commit that takes it cannot refer to an unverified object.
#[derive(Clone)]
pub(crate) struct VerifiedObject {
    object: StoredObject,
    contents: Contents,
    location: Location,
}

impl VerifiedObject {
    pub(crate) fn into_parts(self) -> (StoredObject, Contents, Location) {
        (self.object.verified_as(&self.contents), self.contents, self.location)
    }
}

impl Objects {
    /// Returns an object that holds `envelope` and is kept until `retain_until`, uploading one
    /// unless this replica has already verified one.
    pub(crate) async fn store(
        self: &Arc<Self>,
        namespace: &str,
        envelope: &Arc<Envelope>,
        contents: &Contents,
        retain_until: DateTime<Utc>,
        quota: Quota,
    ) -> Result<VerifiedObject, Error> {
        let id = (namespace.to_owned(), envelope.sha256().to_owned());
        if let Some(object) = self.verified.holding(&id, retain_until)
            && let Found::Intact(location) = self.issue_url(&object).await?
        {
            return Ok(VerifiedObject { object, contents: contents.clone(), location });
        }
        let last_day = retain_until.date_naive();
        let (this, envelope, owned) = (self.clone(), envelope.clone(), contents.clone());
        let namespace = namespace.to_owned();
        let upload = async move {
            let compressed = this.intake.compress(&envelope).await?;
            this.intake.require_size(Encoding::Zstd, compressed.size())?;
            let name = paths::object(&namespace, last_day, &compressed.sha256);
            if quota == Quota::Enforced {
                this.charge(&namespace, &StoredObject::new(name.clone(), compressed.size()))
                    .await?;
            }
            let uploaded = this.upload(name, &envelope, &owned).await.flatten();
            // The object was charged, and may or may not be stored, so the namespace is counted again.
            let uploaded = uploaded.inspect_err(|_| this.quotas.forget(&namespace))?;
            this.verified.insert(&namespace, &uploaded.object, (&owned).into());
            Ok(uploaded)
        };
        let uploaded = self.uploads.join((id, last_day, quota), upload).result().await?;
        // Use our own `contents`, because the caller who started the shared upload may have checked
        // the same bytes under another wire.
        Ok(VerifiedObject { contents: contents.clone(), ..uploaded })
    }

    /// Stores `envelope` as the object `name`, and verifies its frame meanwhile. `name` must hold the
    /// frame's digest, so that a bad frame never takes a good one's place.
    ///
    /// The inner error means that the store answered, but did not give the object back.
    pub(crate) async fn upload(
        &self,
        name: Key,
        envelope: &Envelope,
        contents: &Contents,
    ) -> Result<Result<VerifiedObject, Error>, Error> {
        let frame = self.intake.compress(envelope).await?.unverified_frame();
        let object = StoredObject::new(name, frame.len() as u64);
        let created = self.create(&object, frame, contents);
        let (location, _) = try_join(created, self.intake.verified_frame(envelope)).await?;
        Ok(location.map(|location| VerifiedObject { object, contents: contents.clone(), location }))
    }

    /// Creates an object and reads it back. If it reads back wrong, it is overwritten once.
    async fn create(
        &self,
        object: &StoredObject,
        frame: &Bytes,
        contents: &Contents,
    ) -> Result<Result<Location, Error>, Error> {
        let stage = self.metrics.stage("upload");
        self.repository.create_object(&object.name, frame.clone()).await?;
        drop(stage);

        let _stage = self.metrics.stage("read_back");
        let location = self.sign(&object.name).await?;
        let read_back = || {
            let (expected, sent) = (expectation(object, contents), frame.clone());
            // `upload` verifies the frame, so identical bytes need not be decompressed again.
            let verify = move |got: Download| match got.encoding() {
                Encoding::Zstd if *got.stored() == sent => Ok(()),
                _ => got.verify(&expected),
            };
            self.download(object, &location, verify)
        };
        let mut verified = read_back().await?;
        if let Err(cause) = &verified
            && blames_object(cause)
        {
            tracing::warn!(object = %object.name, %cause, "overwriting an object that did not read back");
            self.repository.repair_object(&object.name, frame.clone()).await?;
            verified = read_back().await?;
        }
        match verified {
            Ok(()) => Ok(Ok(location)),
            Err(cause) if blames_object(&cause) => Ok(Err(unusable_url(&object.name, &cause))),
            Err(cause) => Err(unusable_url(&object.name, &cause)),
        }
    }
}
