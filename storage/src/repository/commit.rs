//! The conditional write of a record.
//!
//! A commit takes effect at most once, and the outcome that it reports is true. The outcome is
//! known only when the store acknowledges the write, or when a read shows that the record has
//! changed. A failed condition proves nothing, because our own earlier attempt may have caused it.
//! A read that shows the record unchanged proves nothing either, because that attempt may still
//! reach the store.

use serde::{Serialize, de::DeserializeOwned};
use tokio::time::Instant;

use super::{
    Record, Repository,
    record::{MAX_RECORD_BYTES, StoredRecord, decode},
    retry::{HEDGE_AFTER, hedged, unavailable, until},
};
use crate::{Condition, Fault, Key, StoreError};

/// How a commit ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum Commit<T> {
    /// Our write took effect. Holds the record that we wrote.
    Won(Record<T>),
    /// Our write took effect, and a later one has already replaced it. Holds the later record.
    Superseded(Record<T>),
    /// Our write did not take effect. Holds the record that is there instead, if any.
    Lost(Option<Record<T>>),
}

impl Repository {
    /// Writes `body` if the record is still `base`, or still absent when `base` is `None`.
    ///
    /// Without faults this is one store call. After [`StoreError::OutcomeUnknown`] the write may
    /// have taken effect, or may still do so. After any other error it has not and will not.
    pub async fn commit<T: Serialize + DeserializeOwned>(
        &self,
        key: &Key,
        base: Option<&Record<T>>,
        body: T,
    ) -> Result<Commit<T>, StoreError> {
        let ours = StoredRecord::following(base, self.fresh_id(), body);
        let bytes = ours.encode(key)?;
        let mut condition = condition_on(base);
        let mut budget = self.budget();
        let mut in_doubt = false;
        let unknown = |cause: &dyn ToString| {
            StoreError::OutcomeUnknown(format!("writing {key}: {}", cause.to_string()))
        };

        let last_fault = loop {
            let put = || self.backend.put(key, bytes.clone(), &condition);
            let sent_at = Instant::now();
            let put = until(budget.deadline, hedged(&put)).await;
            // After `HEDGE_AFTER` a second attempt was started, so one of the two was abandoned and
            // may still reach the store.
            in_doubt |= sent_at.elapsed() >= HEDGE_AFTER;
            let get = || self.backend.get(key, MAX_RECORD_BYTES);
            let (fault, found) = match put {
                Ok(Some(version)) => return Ok(Commit::Won(ours.at(version))),
                Ok(None) => match budget.retry(get).await {
                    Ok(found) => {
                        let cause = "the store refuses a write whose condition holds";
                        (Fault::Transient(cause.into()), Ok(found))
                    }
                    Err(fault) => break fault,
                },
                Err(fault @ Fault::Permanent(_)) if !in_doubt => break fault,
                Err(fault) => {
                    in_doubt |= matches!(fault, Fault::Unclear(_));
                    (fault, until(budget.deadline, get()).await)
                }
            };
            if let Ok(found) = found {
                let current = match decode::<T>(key, found) {
                    Err(error) if in_doubt => return Err(unknown(&error)),
                    other => other?,
                };
                if write_id(current.as_ref()) != write_id(base) {
                    return outcome_from(&ours, base, current, in_doubt).ok_or_else(|| {
                        unknown(&"later writes have hidden whether it took effect")
                    });
                }
                // The record is still our base, but copying the bucket may have given it a new
                // version.
                condition = condition_on(current.as_ref());
            }
            if !budget.pause_after(&fault).await {
                break fault;
            }
        };
        Err(if in_doubt { unknown(&last_fault) } else { unavailable("writing", key, &last_fault) })
    }
}

fn condition_on<T>(base: Option<&Record<T>>) -> Condition {
    base.map_or(Condition::Absent, |base| Condition::Unchanged(base.version.clone()))
}

fn write_id<T>(record: Option<&Record<T>>) -> Option<&str> {
    record.map(|record| record.write_id.as_str())
}

/// Determines a commit's outcome from `current`, a record that differs from the commit's base.
/// Returns `None` if the record's list of recent writes does not show whether our write took
/// effect.
fn outcome_from<T>(
    ours: &StoredRecord<T>,
    base: Option<&Record<T>>,
    current: Option<Record<T>>,
    in_doubt: bool,
) -> Option<Commit<T>> {
    let Some(current) = current else {
        return (!in_doubt).then_some(Commit::Lost(None));
    };
    let at_our_sequence = current.write_id_at(ours.sequence);
    if current.write_id == ours.write_id {
        return Some(Commit::Won(current));
    }
    if at_our_sequence == Some(&ours.write_id) {
        return Some(Commit::Superseded(current));
    }
    // A record that was deleted and created again restarts at sequence 1, so its write ids say
    // nothing about writes to the record that we read.
    let descends_from_base =
        base.is_none_or(|base| current.write_id_at(base.sequence) == write_id(Some(base)));
    let another_won = at_our_sequence.is_some() && descends_from_base;
    (another_won || !in_doubt).then_some(Commit::Lost(Some(current)))
}
