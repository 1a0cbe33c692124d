//! The revoked tokens, which all replicas share through one record.
//!
//! A replica reads the record before it serves, and again twice in each `cache.revalidate`. While
//! the store is down, it keeps enforcing the revocations that it last read.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;
use pubgate_openapi::{Revocation, Revocations, RevokeRequest, make};
use pubgate_storage::{Commit, Record, Repository};

use super::{AuthError, Principal};
use crate::config::OWN_ISSUER;
use crate::error::Error;
use crate::format::paths;
use crate::runtime::Runtime;
use crate::store::ATTEMPTS;
use crate::telemetry::AUDIT;

const MAX_TEXT_BYTES: usize = 1024;

/// Owns the record of revocations.
pub(crate) struct RevokedTokens {
    runtime: Arc<Runtime>,
    repository: Repository,
    cache: RwLock<RevocationCache>,
}

#[derive(Default)]
struct RevocationCache {
    /// Counts the changes that this replica has made, so that an older read cannot undo one.
    changes: u64,
    /// The revocations, indexed by token id and by subject.
    revocations: HashMap<String, Vec<Revocation>>,
}

impl RevokedTokens {
    /// Reads the record, and starts the background rereads.
    pub(crate) async fn start(
        revalidate: Duration,
        runtime: &Arc<Runtime>,
        repository: &Repository,
    ) -> Result<Arc<Self>, Error> {
        let this = Arc::new(Self {
            runtime: runtime.clone(),
            repository: repository.clone(),
            cache: RwLock::default(),
        });
        this.reread().await?;
        runtime.in_background(this.clone().keep_fresh(revalidate / 2));
        Ok(this)
    }

    /// Fails if a replica could not start, because the record cannot be read.
    pub(crate) async fn check_record(repository: &Repository) -> Result<(), Error> {
        Ok(repository.read::<Revocations>(&paths::name(paths::REVOCATIONS)).await.map(drop)?)
    }

    async fn keep_fresh(self: Arc<Self>, period: Duration) {
        let mut was_failing = false;
        loop {
            tokio::time::sleep(period).await;
            let failure = self.reread().await.err();
            if let Some(error) = failure.as_ref().filter(|_| !was_failing) {
                tracing::warn!(%error, "cannot reread the revoked tokens");
            }
            was_failing = failure.is_some();
        }
    }

    pub(crate) fn check(&self, caller: &Principal) -> Result<(), AuthError> {
        let cache = self.cache.read();
        let names = caller.token_id.iter().chain([&caller.subject]);
        let mut revocations = names.filter_map(|name| cache.revocations.get(name)).flatten();
        let applies = |Revocation { issuer, id, subject, revoked_at, .. }: &Revocation| {
            let was_issued = caller.issued_at.is_none_or(|at| at <= revoked_at.timestamp());
            *issuer == caller.issuer
                && (id.is_some() && *id == caller.token_id
                    || subject.as_ref() == Some(&caller.subject) && was_issued)
        };
        match revocations.any(applies) {
            true => Err(AuthError::Rejected("the token was revoked; get a new one")),
            false => Ok(()),
        }
    }

    /// Reads the revocations from the store, updates the cache, and returns them.
    pub(crate) async fn reread(&self) -> Result<Revocations, Error> {
        let changes = self.cache.read().changes;
        let all = self.read().await?.map(|record| record.body).unwrap_or_default();
        let (index, mut cache) = (indexed(&all), self.cache.write());
        if cache.changes == changes {
            cache.revocations = index;
        }
        Ok(all)
    }

    async fn read(&self) -> Result<Option<Record<Revocations>>, Error> {
        Ok(self.repository.read(&paths::name(paths::REVOCATIONS)).await?)
    }

    /// Adds or removes one revocation, and returns the updated list.
    pub(crate) async fn change(
        &self,
        request: RevokeRequest,
        by: &str,
    ) -> Result<Revocations, Error> {
        let RevokeRequest { issuer, id, subject, undo, .. } = request;
        let issuer = issuer.unwrap_or_else(|| OWN_ISSUER.to_owned());
        let is_too_long_or_empty = |text: &String| !(1..=MAX_TEXT_BYTES).contains(&text.len());
        if id.is_some() == subject.is_some()
            || id.iter().chain(&subject).chain([&issuer]).any(is_too_long_or_empty)
        {
            let detail =
                format!("give exactly one of `id` and `subject`, of 1 to {MAX_TEXT_BYTES} bytes");
            return Err(Error::InvalidRequest(detail));
        }
        if !undo && id.iter().chain(&subject).any(|text| is_whole_token(text)) {
            let detail = "that is a whole token, which must not be stored; give its `jti` claim as \
                          the id, or revoke its subject";
            return Err(Error::InvalidRequest(detail.into()));
        }
        if !undo && subject.as_ref().is_some_and(|subject| subject.ends_with('*')) {
            let detail = "a revocation names one subject exactly, so `*` would match nothing";
            return Err(Error::InvalidRequest(detail.into()));
        }
        let (revoked_at, revoked_by) = (self.runtime.now(), by.chars().take(256).collect());
        let new = make!(Revocation { issuer, id, subject, revoked_at, revoked_by });

        let mut base = self.read().await?;
        for _ in 0..ATTEMPTS {
            let mut all = base.as_ref().map(|record| record.body.clone()).unwrap_or_default();
            all.revocations.retain(|old| {
                (&old.issuer, &old.id, &old.subject) != (&new.issuer, &new.id, &new.subject)
            });
            all.revocations.extend((!undo).then(|| new.clone()));
            match self
                .repository
                .commit(&paths::name(paths::REVOCATIONS), base.as_ref(), all)
                .await?
            {
                Commit::Lost(current) => base = current,
                Commit::Won(record) | Commit::Superseded(record) => {
                    let mut cache = self.cache.write();
                    *cache = RevocationCache {
                        changes: cache.changes + 1,
                        revocations: indexed(&record.body),
                    };
                    drop(cache);
                    let Revocation { issuer, id, subject, .. } = &new;
                    tracing::info!(target: AUDIT, action = "revoke", token_issuer = issuer, token_id = id, token_subject = subject, undo, "revoked");
                    return Ok(record.body);
                }
            }
        }
        Err(Error::contended())
    }
}

/// A JWT has three parts, and the first is a JSON object in base64.
fn is_whole_token(text: &str) -> bool {
    text.trim_start_matches("Bearer ").starts_with("eyJ") && text.split('.').count() == 3
}

fn indexed(all: &Revocations) -> HashMap<String, Vec<Revocation>> {
    let mut index = HashMap::<_, Vec<_>>::new();
    for revocation in &all.revocations {
        for name in revocation.id.iter().chain(&revocation.subject) {
            index.entry(name.clone()).or_default().push(revocation.clone());
        }
    }
    index
}
