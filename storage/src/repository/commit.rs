//! The conditional write of a record.
//!
//! A commit takes effect at most once, and its answer is true: only a stored write or a successful
//! read settles it. A refusal does not, since it may be aimed at our own earlier attempt, and
//! neither does a read that still shows the base, since that attempt may yet land.

use serde::{Serialize, de::DeserializeOwned};
use tokio::time::Instant;

use super::{
    Record, Repository,
    record::{MAX_RECORD_BYTES, Stored, decode},
    retry::{PATIENCE, hedged, unavailable, until},
};
use crate::{Condition, Fault, Key, StoreError};

/// How a commit ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum Commit<T> {
    /// Ours landed, and this is it.
    Won(Record<T>),
    /// Ours landed, and this later write has already replaced it.
    Superseded(Record<T>),
    /// Ours did not land. This is what is there in its place.
    Lost(Option<Record<T>>),
}

impl Repository {
    /// Writes `body` if the record is still `base`, or still absent when `base` is `None`.
    ///
    /// This is one store call when all is well. After [`StoreError::OutcomeUnknown`] the write may
    /// have landed or may land later; after any other error it has not and will not.
    pub async fn commit<T: Serialize + DeserializeOwned>(
        &self,
        key: &Key,
        base: Option<&Record<T>>,
        body: T,
    ) -> Result<Commit<T>, StoreError> {
        let ours = Stored::following(base, self.fresh_id(), body);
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
            // Of two attempts at once, one was abandoned.
            in_doubt |= sent_at.elapsed() >= PATIENCE;
            let get = || self.backend.get(key, MAX_RECORD_BYTES);
            let (fault, found) = match put {
                Ok(Some(version)) => return Ok(Commit::Won(ours.at(version))),
                Ok(None) => match budget.spend_on(get).await {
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
                    return settle(&ours, base, current, in_doubt)
                        .ok_or_else(|| unknown(&"later writes have hidden whether it landed"));
                }
                // Copying a bucket gives the same record a new version.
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

/// Judges a commit by a record that has moved on from its base, if the record still tells.
fn settle<T>(
    ours: &Stored<T>,
    base: Option<&Record<T>>,
    current: Option<Record<T>>,
    in_doubt: bool,
) -> Option<Commit<T>> {
    let Some(current) = current else {
        return (!in_doubt).then_some(Commit::Lost(None));
    };
    let in_our_place = current.write_numbered(ours.sequence);
    if current.write_id == ours.write_id {
        return Some(Commit::Won(current));
    }
    if in_our_place == Some(&ours.write_id) {
        return Some(Commit::Superseded(current));
    }
    // A record that was deleted and made again counts from 1, and knows nothing of its past.
    let same_line =
        base.is_none_or(|base| current.write_numbered(base.sequence) == write_id(Some(base)));
    let displaced = in_our_place.is_some() && same_line;
    (displaced || !in_doubt).then_some(Commit::Lost(Some(current)))
}
