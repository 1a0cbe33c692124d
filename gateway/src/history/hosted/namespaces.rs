//! Finds the namespaces that a scope hosts, from one cached listing of all histories.

use std::collections::BTreeSet;
use std::sync::Arc;

use pubgate_catalog::Wire;

use super::Names;
use crate::error::Error;
use crate::format::{ScopeId, paths};
use crate::history::Histories;
use crate::runtime::is_within;

impl Histories {
    /// Returns the namespaces that have a history in `scope`, from a listing no older than
    /// `cache.revalidate`. While the store is down, it returns the namespaces that this replica has
    /// cached.
    pub(crate) async fn namespaces_in(&self, scope: &str) -> BTreeSet<String> {
        let Ok(names) = self.history_names().await else {
            let slots = self.hosted.slots.lock();
            return slots
                .iter()
                .filter(|(id, _)| id.scope == scope)
                .map(|(id, _)| id.namespace.clone())
                .collect();
        };
        let folders: BTreeSet<_> =
            names.iter().filter_map(|name| name.as_str().split('/').nth(1)).collect();
        let has_scope = |namespace: &String| {
            let id = ScopeId { namespace: namespace.clone(), scope: scope.to_owned() };
            Wire::all().any(|wire| names.contains(&id.history(wire).record_name()))
        };
        folders.into_iter().filter_map(paths::namespace_of).filter(has_scope).collect()
    }

    async fn history_names(&self) -> Result<Names, Error> {
        let now = self.runtime.now();
        if let Some((listed_at, names)) = &*self.hosted.names.lock()
            && is_within(self.revalidate, *listed_at, now)
        {
            return Ok(names.clone());
        }
        let repository = self.repository.clone();
        let list = async move {
            let listed = repository.list(&paths::name(paths::HISTORIES), None, usize::MAX).await?;
            Ok(Arc::new(listed.into_iter().map(|entry| entry.key).collect()))
        };
        let names = self.hosted.listings.join((), list).result().await?;
        *self.hosted.names.lock() = Some((now, names.clone()));
        Ok(names)
    }
}
