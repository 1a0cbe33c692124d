//! Lists a namespace's histories, for operators.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use futures::{StreamExt, TryStreamExt, stream};
use pubgate_openapi::{History, Publication, validate_namespace};
use pubgate_storage::{Entry, StoreError};

use super::Histories;
use crate::error::Error;
use crate::format::{HistoryId, HistoryRecord, ScopeHistories, ScopeId, paths};
use crate::store::CONCURRENT_CALLS;

const MAX_LISTED: usize = 1000;

impl Histories {
    /// Lists up to `limit` of a namespace's history records, without reading them.
    pub(crate) async fn names(&self, namespace: &str, limit: usize) -> Result<Vec<Entry>, Error> {
        Ok(self.repository.list(&paths::histories_of(namespace), None, limit).await?)
    }

    /// Up to a thousand of a namespace's histories, in order of scope and wire.
    pub(crate) async fn list(&self, namespace: &str) -> Result<Vec<(HistoryId, History)>, Error> {
        Ok(self
            .scopes(namespace)
            .await?
            .iter()
            .flat_map(|(id, scope)| scope.each_shown(id))
            .collect())
    }

    /// Sets `hosted_as` on each publication whose envelope is its scope's hosted catalog.
    pub(crate) async fn mark_hosted(&self, publications: &mut [Publication]) -> Result<(), Error> {
        let shared = publications.iter().filter(|one| one.identity.scope.is_some());
        let mut namespaces: BTreeSet<_> =
            shared.map(|one| one.identity.namespace.clone()).collect();
        if namespaces.len() > 1 {
            let applied = self.repository.list_folders(&paths::name(paths::HISTORIES)).await?;
            namespaces.retain(|namespace| applied.binary_search(&paths::folder(namespace)).is_ok());
        }
        let read = |namespace: String| async move { self.scopes(&namespace).await };
        let scopes: Vec<_> =
            stream::iter(namespaces).map(read).buffered(CONCURRENT_CALLS).try_concat().await?;
        let hosted: HashMap<_, _> = (scopes.iter().filter_map(|(_, scope)| scope.hosted()))
            .map(|entry| ((entry.key.as_str(), entry.contents.sha256.as_str()), entry.sequence))
            .collect();
        for one in publications {
            one.hosted_as = hosted.get(&(one.key.as_str(), one.sha256.as_str())).copied();
        }
        Ok(())
    }

    /// Returns a namespace's scopes, sorted by name. At most a thousand histories are read.
    pub(crate) async fn scopes(
        &self,
        namespace: &str,
    ) -> Result<Vec<(ScopeId, ScopeHistories)>, Error> {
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
        let mut scopes = BTreeMap::<_, Vec<_>>::new();
        for record in records.into_iter().flatten() {
            if let Ok(id) = HistoryId::new(namespace, &record.body.scope, &record.body.wire) {
                scopes.entry(id.scope_id()).or_default().push((id.wire, record));
            }
        }
        Ok(scopes.into_iter().map(|(id, records)| (id, ScopeHistories::new(records))).collect())
    }
}
