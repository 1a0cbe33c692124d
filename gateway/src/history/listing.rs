//! Lists a namespace's histories, for operators.

use futures::{StreamExt, TryStreamExt, stream};
use pubgate_openapi::{History, validate_namespace};
use pubgate_storage::{Entry, StoreError};

use super::Histories;
use crate::error::Error;
use crate::format::{HistoryId, HistoryRecord, paths};
use crate::store::CONCURRENT_CALLS;

const MAX_LISTED: usize = 1000;

impl Histories {
    /// Lists up to `limit` of a namespace's history records, without reading them.
    pub(crate) async fn names(&self, namespace: &str, limit: usize) -> Result<Vec<Entry>, Error> {
        Ok(self.repository.list(&paths::histories_of(namespace), None, limit).await?)
    }

    /// Up to a thousand of a namespace's histories, in order of scope and wire.
    pub(crate) async fn list(&self, namespace: &str) -> Result<Vec<(HistoryId, History)>, Error> {
        validate_namespace(namespace)?;
        let read = |entry: Entry| async move {
            match self.repository.read::<HistoryRecord>(&entry.key).await {
                Err(error @ StoreError::Unreadable(_)) => {
                    tracing::warn!(%error, "not listed");
                    Ok(None)
                }
                read => read,
            }
        };
        let names = self.names(namespace, MAX_LISTED).await?;
        let records: Vec<_> =
            stream::iter(names).map(read).buffered(CONCURRENT_CALLS).try_collect().await?;
        let mut histories: Vec<_> = (records.into_iter().flatten().map(|record| record.body))
            .filter_map(|history| {
                Some((
                    HistoryId::new(namespace, &history.scope, &history.wire).ok()?,
                    history.shown(),
                ))
            })
            .collect();
        histories.sort_by(|(a, _), (b, _)| (&a.scope, a.wire).cmp(&(&b.scope, b.wire)));
        Ok(histories)
    }
}
