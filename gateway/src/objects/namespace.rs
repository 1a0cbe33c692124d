//! Lists and deletes all the objects of one namespace. They are spread over one folder per day, and
//! one folder for history copies.

use futures::{StreamExt, TryStreamExt, stream};
use pubgate_storage::Entry;

use super::Objects;
use crate::error::Error;
use crate::format::paths;
use crate::store::CONCURRENT_CALLS;

impl Objects {
    /// Lists a namespace's objects of every day, and its history copies.
    pub(crate) async fn all_of(&self, namespace: &str) -> Result<Vec<Entry>, Error> {
        let days = self.repository.list_folders(&paths::name(paths::OBJECTS)).await?;
        let list = |day: String| async move {
            let folder =
                paths::name(&format!("{}/{day}/{}", paths::OBJECTS, paths::folder(namespace)));
            self.repository.list(&folder, None, usize::MAX).await
        };
        Ok(stream::iter(days).map(list).buffered(CONCURRENT_CALLS).try_concat().await?)
    }

    /// Deletes objects of a namespace that is being purged, whatever their last day.
    pub(crate) async fn purge(&self, namespace: &str, objects: &[Entry]) -> Result<(), Error> {
        self.quotas.forget(namespace);
        let delete = |name| async move {
            self.distrust(&name);
            self.repository.delete_once(&name).await
        };
        let names = Vec::from_iter(objects.iter().map(|object| object.key.clone()));
        Ok(stream::iter(names).map(delete).buffer_unordered(CONCURRENT_CALLS).try_collect().await?)
    }
}
