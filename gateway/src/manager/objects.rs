//! The manager's view of [`crate::objects`].

use std::sync::Arc;

use pubgate_storage::Location;

use super::{Error, Manager};
use crate::format::{Contents, StoredObject};
use crate::intake::Envelope;
use crate::objects::Found;

fn intact<T>(found: Found<T>) -> Option<T> {
    if let Found::Intact(value) = found { Some(value) } else { None }
}

impl Manager {
    pub(super) async fn recover_object(
        &self,
        namespace: &str,
        object: &StoredObject,
        contents: &Contents,
    ) -> Result<Option<Location>, Error> {
        self.parts.objects.recover(namespace, object, contents).await.map(intact)
    }

    pub(super) async fn fetch_object(
        &self,
        object: &StoredObject,
        contents: &Contents,
    ) -> Result<Option<(Arc<Envelope>, Location)>, Error> {
        self.parts.objects.fetch(object, contents).await.map(intact)
    }
}
