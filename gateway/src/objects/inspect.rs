//! Finds out whether readers can use an object, by following its URL as they do.

use pubgate_client::fetch::{Download, Encoding};

use super::Objects;
use super::download::expectation;
use super::urls::unusable_url;
use crate::error::Error;
use crate::format::{Contents, StoredObject};
use crate::intake::BudgetOwner;

/// What is wrong with an object.
#[derive(Clone)]
pub(crate) enum ObjectDamage {
    /// The object is missing, or its bytes are wrong. The text says which.
    Bytes(String),
    /// Its bytes are intact, but it is served without `Content-Encoding: zstd`.
    Headers { repaired: bool },
}

impl Objects {
    /// Returns the object's damage, or `None` if readers can use it. With `repair`, an object that
    /// has only lost its headers is uploaded again.
    pub(crate) async fn inspect(
        &self,
        object: &StoredObject,
        contents: &Contents,
        repair: bool,
    ) -> Result<Option<ObjectDamage>, Error> {
        let _reservation = self.intake.reserve(BudgetOwner::Gateway, object.size).await?;
        let location = self.sign(&object.name).await?;
        let is_labelled = || {
            let expected = expectation(object, contents);
            self.download(object, &location, move |got: Download| match got.encoding() {
                Encoding::Zstd => got.verify(&expected).map(|()| true),
                _ => Ok(false),
            })
        };
        let followed = is_labelled().await?;
        if matches!(followed, Ok(true)) {
            return Ok(None);
        }
        let frame = match self.read_from_store(object, contents).await? {
            Ok(frame) => frame,
            Err(detail) => return Ok(Some(ObjectDamage::Bytes(detail))),
        };
        followed.map_err(|cause| unusable_url(&object.name, &cause))?;
        if repair {
            self.repository.repair_object(&object.name, frame).await?;
        }
        let repaired = repair && matches!(is_labelled().await?, Ok(true));
        Ok(Some(ObjectDamage::Headers { repaired }))
    }
}
