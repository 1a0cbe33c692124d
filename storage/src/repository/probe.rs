//! The startup check that a store honours the conditions on writes.
//!
//! Each probe has keys of its own under `probe/`, so any number may run at once.

use bytes::Bytes;
use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::{Commit, Record, Repository};
use crate::{Condition, Key, ProbeError, StoreError};

/// The age at which a probe key is assumed to be left over from a crash. No probe runs this long.
const ABANDONED_AFTER: TimeDelta = TimeDelta::hours(1);
const SWEPT_PER_PROBE: usize = 100;

#[derive(Serialize, Deserialize)]
struct Empty {}

impl Repository {
    /// Checks that the store refuses writes whose condition is false. Returns warnings about lesser
    /// faults.
    pub async fn probe(&self) -> Result<Vec<String>, ProbeError> {
        let folder = Key::parse("probe").expect("a valid key");
        let [key, absent] = [(); 2].map(|()| folder.join(&self.fresh_id()).expect("a valid key"));
        if self.read::<Empty>(&key).await?.is_some() {
            return Err(ProbeError::Unsafe("it returned a key that was never written".into()));
        }

        let mut warnings = Vec::new();
        let checked = self.check_conditions(&key, &absent, &mut warnings).await;
        let cleaned = self.clean_up(&folder, &key, checked.is_ok()).await;
        checked?;
        if let Err(error) = cleaned {
            warnings.push(format!("garbage collection needs to list and delete, but {error}"));
        }
        Ok(warnings)
    }

    async fn check_conditions(
        &self,
        key: &Key,
        absent: &Key,
        warnings: &mut Vec<String>,
    ) -> Result<(), ProbeError> {
        let unsafe_because = |cause: &str| Err(ProbeError::Unsafe(cause.into()));
        let first = self.must_win(key, None).await?;
        if self.accepts(key, &Condition::Absent).await? {
            return unsafe_because("it ignores the condition that a key be absent (If-None-Match)");
        }
        let second = self.must_win(key, Some(&first)).await?;
        let stale = Condition::Unchanged(first.version);
        if self.accepts(key, &stale).await? {
            return unsafe_because("it ignores the condition that a key be unchanged (If-Match)");
        }
        match self.read::<Empty>(key).await {
            Ok(Some(found)) if found.write_id == second.write_id => {}
            Ok(_) | Err(StoreError::Unreadable(_)) => {
                return unsafe_because("a read did not return the last conditional write");
            }
            Err(error) => return Err(error.into()),
        }
        if self.accepts(absent, &stale).await? {
            warnings.push(
                "the store lets a conditional update create a missing key, as MinIO did before \
                 RELEASE.2025-09-06; a stalled writer can bring back a collected attachment or lease"
                    .into(),
            );
            // If this delete fails, a later probe removes the key.
            self.delete(absent).await.ok();
        }
        Ok(())
    }

    async fn must_win(
        &self,
        key: &Key,
        base: Option<&Record<Empty>>,
    ) -> Result<Record<Empty>, ProbeError> {
        match self.commit(key, base, Empty {}).await {
            Ok(Commit::Won(record)) => Ok(record),
            Ok(_) | Err(StoreError::Unreadable(_)) => Err(ProbeError::Unsafe(
                "a conditional write was refused although nobody else had written the key".into(),
            )),
            Err(error) => Err(error.into()),
        }
    }

    /// Sends a write with a `condition` that should fail, and returns whether the store accepted it
    /// anyway.
    async fn accepts(&self, key: &Key, condition: &Condition) -> Result<bool, StoreError> {
        let put = || self.backend.put(key, Bytes::from_static(b"{}"), condition);
        Ok(self.retry("writing", key, put).await?.is_some())
    }

    async fn clean_up(&self, folder: &Key, own: &Key, sweep: bool) -> Result<(), StoreError> {
        self.delete(own).await?;
        if !sweep {
            return Ok(());
        }
        let left = self.list(folder, None, SWEPT_PER_PROBE).await?;
        if !left.is_empty() {
            let cutoff = self.store_time().await? - ABANDONED_AFTER;
            for entry in left.iter().filter(|entry| entry.modified < cutoff) {
                self.delete(&entry.key).await?;
            }
        }
        Ok(())
    }
}
