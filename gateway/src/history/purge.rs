//! Removes the histories of a namespace that is being purged.
//!
//! Every history is emptied before any is deleted. Otherwise, deleting the hosted wire's history would
//! make an older entry of another wire the hosted catalog, without a plan.

use futures::{StreamExt, TryStreamExt, stream};
use pubgate_storage::{Commit, Key, StoreError};

use super::Histories;
use crate::error::Error;
use crate::format::{HistoryId, HistoryRecord};
use crate::store::{ATTEMPTS, CONCURRENT_CALLS};

impl Histories {
    /// Returns how many histories it deleted.
    pub(crate) async fn purge(&self, namespace: &str) -> Result<u64, Error> {
        let listed = self.names(namespace, usize::MAX).await?;
        let names = || stream::iter(Vec::from_iter(listed.iter().map(|entry| entry.key.clone())));
        let empty = |name: Key| async move { self.empty(namespace, &name).await };
        names().map(empty).buffer_unordered(CONCURRENT_CALLS).try_collect::<()>().await?;
        let delete = |name: Key| async move { self.repository.delete_once(&name).await };
        let deleted =
            names().map(delete).buffer_unordered(CONCURRENT_CALLS).try_collect::<()>().await;
        self.hosted.forget(namespace);
        deleted?;
        Ok(listed.len() as u64)
    }

    async fn empty(&self, namespace: &str, name: &Key) -> Result<(), Error> {
        for _ in 0..ATTEMPTS {
            let base = match self.repository.read::<HistoryRecord>(name).await {
                Ok(Some(base)) if !base.body.entries.is_empty() => base,
                Ok(_) | Err(StoreError::Unreadable(_)) => return Ok(()),
                Err(error) => return Err(error.into()),
            };
            let id = HistoryId::new(namespace, &base.body.scope, &base.body.wire)?;
            let mut history = self.next_state(base.body.clone());
            history.remove(|_| true);
            history.last_sequence += 1;
            let commit = self.repository.commit(name, Some(&base), history).await;
            self.hosted.note_write(&id, &commit);
            if !matches!(commit?, Commit::Lost(_)) {
                return Ok(());
            }
        }
        Err(Error::contended())
    }
}
