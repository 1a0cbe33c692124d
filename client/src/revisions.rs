//! Plan and apply, and reading what was applied.

use pubgate_catalog::Wire;
use pubgate_openapi::{
    ApplyRequest, Current, History, HistoryEntry, Hosted, Identity, Plan, PlanRequest, make,
    validate_namespace,
};
use reqwest::Method;
use serde::de::DeserializeOwned;

use crate::client::if_published;
use crate::{Client, Error, ErrorKind};

impl Client {
    /// What would change if `identity`, a publication or a history entry, were applied.
    pub async fn plan(&self, identity: &Identity) -> Result<Plan, Error> {
        self.request_plan(make!(PlanRequest { identity: identity.clone() })).await
    }

    /// What would change if this entry's envelope were applied again, even if its identity has
    /// since been published with other contents.
    pub async fn plan_rollback(&self, entry: &HistoryEntry) -> Result<Plan, Error> {
        let (identity, sha256) = (entry.identity.clone(), Some(entry.sha256.clone()));
        self.request_plan(make!(PlanRequest { identity, sha256 })).await
    }

    /// What changes between two revisions of one namespace. Such a plan cannot be applied.
    pub async fn plan_between(&self, old: &Identity, new: &Identity) -> Result<Plan, Error> {
        let (identity, from) = (new.clone(), Some(old.clone()));
        self.request_plan(make!(PlanRequest { identity, from })).await
    }

    /// Makes `identity` current, provided that `plan` is not stale and `allow` names each of its
    /// tightening and breaking steps. Otherwise the error's [`problem`](Error::problem) lists the
    /// blockers.
    ///
    /// The call is idempotent: once it has succeeded, repeating it returns the same entry.
    pub async fn apply(
        &self,
        identity: &Identity,
        plan: &Plan,
        allow: &[String],
    ) -> Result<HistoryEntry, Error> {
        let (Some(sha256), Some(expected_sequence)) = (plan.sha256.clone(), plan.expected_sequence)
        else {
            let message = "only a plan against `current` can be applied";
            return Err(Error::new(ErrorKind::InvalidRequest, message));
        };
        identity.validate()?;
        let request = make!(ApplyRequest {
            identity: identity.clone(),
            sha256,
            expected_sequence,
            allow: allow.to_vec(),
        });
        self.connection.post(&["v1", "catalogs", &identity.namespace, "apply"], &request).await
    }

    /// Returns the current entry, if any. Pass its descriptor to [`download`](Self::download) to
    /// get the envelope.
    pub async fn current(
        &self,
        namespace: &str,
        scope: &str,
        wire: Wire,
    ) -> Result<Option<Current>, Error> {
        if_published(self.read_history(namespace, scope, wire, &["current"]).await)
    }

    /// Returns the hosted catalog, which readers of `scope` get when they attach. Use
    /// [`history_entry`](Self::history_entry) to get an entry's URL.
    pub async fn hosted(&self, namespace: &str, scope: &str) -> Result<Hosted, Error> {
        validate_namespace(namespace)?;
        let (path, query) = (["v1", "catalogs", namespace, "hosted"], [("scope", scope)]);
        self.connection.send(Method::GET, &path, |request| request.query(&query)).await?.json()
    }

    /// The entries of a history that are still kept, newest first.
    pub async fn history(
        &self,
        namespace: &str,
        scope: &str,
        wire: Wire,
    ) -> Result<History, Error> {
        self.read_history(namespace, scope, wire, &["history"]).await
    }

    /// Like [`current`](Self::current), for the history entry with this sequence number.
    pub async fn history_entry(
        &self,
        namespace: &str,
        scope: &str,
        wire: Wire,
        sequence: u64,
    ) -> Result<Option<Current>, Error> {
        let route = ["history", &sequence.to_string()];
        if_published(self.read_history(namespace, scope, wire, &route).await)
    }

    async fn request_plan(&self, request: PlanRequest) -> Result<Plan, Error> {
        request.identity.validate()?;
        let path = ["v1", "catalogs", &request.identity.namespace, "plan"];
        self.connection.post(&path, &request).await
    }

    async fn read_history<T: DeserializeOwned>(
        &self,
        namespace: &str,
        scope: &str,
        wire: Wire,
        route: &[&str],
    ) -> Result<T, Error> {
        validate_namespace(namespace)?;
        let path = [&["v1", "catalogs", namespace], route].concat();
        let query = [("scope", scope), ("wire", wire.as_str())];
        self.connection.send(Method::GET, &path, |request| request.query(&query)).await?.json()
    }
}
