//! Reads and writes records as raw bytes, for copying a store and repairing damaged records. Every
//! write here is conditional.

use bytes::Bytes;
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::Repository;
use super::record::{MAX_RECORD_BYTES, StoredRecord, descends};
use crate::{Condition, Key, StoreError, Version};

/// What [`Repository::copy_record`] did.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordCopy {
    Written,
    AlreadyThere,
    /// The destination was left unchanged, because its record is not an earlier state of the source
    /// record.
    Conflict,
}

#[doc(hidden)]
impl Repository {
    /// Reads a record's bytes and version without parsing them. Returns `None` if the key is
    /// missing.
    pub async fn read_raw(&self, key: &Key) -> Result<Option<(Bytes, Version)>, StoreError> {
        self.retry("reading", key, || self.backend.get(key, MAX_RECORD_BYTES)).await
    }

    /// Writes a record from another store byte for byte, and reads it back. Without `overwrite`, an
    /// existing record is replaced only if it is an earlier state of the same record.
    pub async fn copy_record(
        &self,
        key: &Key,
        bytes: Bytes,
        overwrite: bool,
    ) -> Result<RecordCopy, StoreError> {
        let condition = match self.read_raw(key).await? {
            None => Condition::Absent,
            Some((there, _)) if there == bytes => return Ok(RecordCopy::AlreadyThere),
            Some((there, version)) if overwrite || descends(&bytes, &there) => {
                Condition::Unchanged(version)
            }
            Some(_) => return Ok(RecordCopy::Conflict),
        };
        let is_there = self.write_and_read_back(key, bytes, &condition).await?;
        Ok(if is_there { RecordCopy::Written } else { RecordCopy::Conflict })
    }

    /// Replaces a record that is not valid JSON with `body`, and returns whether it did. Valid JSON
    /// is never replaced, because a later release may have written it.
    pub async fn replace_damaged<T: Serialize + DeserializeOwned>(
        &self,
        key: &Key,
        body: T,
    ) -> Result<bool, StoreError> {
        let Some((there, version)) = self.read_raw(key).await? else { return Ok(false) };
        if there.len() > MAX_RECORD_BYTES || serde_json::from_slice::<IgnoredAny>(&there).is_ok() {
            return Ok(false);
        }
        let bytes = StoredRecord::following(None, self.fresh_id(), body).encode(key)?;
        self.write_and_read_back(key, bytes, &Condition::Unchanged(version)).await
    }

    async fn write_and_read_back(
        &self,
        key: &Key,
        bytes: Bytes,
        condition: &Condition,
    ) -> Result<bool, StoreError> {
        self.retry("writing", key, || self.backend.put(key, bytes.clone(), condition)).await?;
        Ok(self.read_raw(key).await?.is_some_and(|(there, _)| there == bytes))
    }
}
