//! The stored form of a record: `{format_version, write_id, sequence, previous, ...body}`.
//!
//! An ETag is a hash of the body, so each write includes a new id. That gives every state of a
//! record a different ETag, even when the caller's fields repeat.

use bytes::Bytes;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::Repository;
use crate::{Key, StoreError, Version};

const FORMAT_VERSION: u64 = 1;
pub(super) const MAX_RECORD_BYTES: usize = 1 << 20;
/// How many earlier write ids a record lists. After more writes than this, a writer whose reply was
/// lost can no longer tell whether its write took effect.
const LISTED_WRITES: usize = 16;

/// One state of a record, and the base for the next [`commit`](Repository::commit).
///
/// `T` must serialize as a JSON object without the fields `format_version`, `write_id`,
/// `sequence` and `previous`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record<T> {
    /// What the writer stored.
    pub body: T,
    /// Unique to the write that made this state.
    pub write_id: String,
    /// 1 for the first write, and one more for each after it.
    pub sequence: u64,
    /// The ids of the writes before this one, latest first.
    pub(super) previous: Vec<String>,
    pub(super) version: Version,
}

/// A record's JSON form. The version is not part of it, because the store assigns that.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredRecord<T> {
    format_version: u64,
    pub(super) write_id: String,
    pub(super) sequence: u64,
    previous: Vec<String>,
    #[serde(flatten)]
    body: T,
}

impl<T> StoredRecord<T> {
    pub(super) fn following(base: Option<&Record<T>>, write_id: String, body: T) -> Self {
        let earlier =
            base.iter().flat_map(|base| [&base.write_id].into_iter().chain(&base.previous));
        Self {
            format_version: FORMAT_VERSION,
            write_id,
            sequence: base.map_or(1, |base| base.sequence.saturating_add(1)),
            previous: earlier.take(LISTED_WRITES).cloned().collect(),
            body,
        }
    }

    pub(super) fn at(self, version: Version) -> Record<T> {
        let Self { write_id, sequence, previous, body, .. } = self;
        Record { body, write_id, sequence, previous, version }
    }
}

impl<T: Serialize + DeserializeOwned> StoredRecord<T> {
    /// Serializes the record. Fails if the result could not be parsed again, because no commit
    /// could ever replace such a record.
    pub(super) fn encode(&self, key: &Key) -> Result<Bytes, StoreError> {
        let unwritable = |cause| StoreError::Unreadable(format!("{key} was not written: {cause}"));
        let bytes = serde_json::to_vec(self).map_err(|error| unwritable(error.to_string()))?;
        parse::<T>(&bytes).map_err(unwritable)?;
        Ok(bytes.into())
    }
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<StoredRecord<T>, String> {
    #[derive(Deserialize)]
    struct Format {
        format_version: u64,
    }
    if bytes.len() > MAX_RECORD_BYTES {
        return Err("it is larger than 1 MiB".into());
    }
    let damaged = |error| format!("it is damaged ({error})");
    match serde_json::from_slice::<Format>(bytes).map_err(damaged)?.format_version {
        FORMAT_VERSION => serde_json::from_slice(bytes).map_err(damaged),
        other => Err(format!(
            "it has format version {other}, and this release reads {FORMAT_VERSION}; upgrade pubgate"
        )),
    }
}

/// Whether `later` is a later state of the record `earlier`. If `later` no longer lists the write
/// id of `earlier`, a higher sequence number is enough.
pub(super) fn descends(later: &[u8], earlier: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct AnyBody {}
    let (Ok(later), Ok(earlier)) = (parse::<AnyBody>(later), parse::<AnyBody>(earlier)) else {
        return false;
    };
    let later = later.at(Version::new(""));
    later.sequence > earlier.sequence
        && later.write_id_at(earlier.sequence).is_none_or(|id| id == earlier.write_id)
}

pub(super) fn decode<T: DeserializeOwned>(
    key: &Key,
    found: Option<(Bytes, Version)>,
) -> Result<Option<Record<T>>, StoreError> {
    found
        .map(|(bytes, version)| parse(&bytes).map(|stored| stored.at(version)))
        .transpose()
        .map_err(|cause| StoreError::Unreadable(format!("{key}: {cause}")))
}

impl<T> Record<T> {
    /// The store's token for this state.
    #[doc(hidden)]
    pub fn version(&self) -> &Version {
        &self.version
    }

    /// The id of the write with this sequence number, if the record still lists it.
    pub(super) fn write_id_at(&self, sequence: u64) -> Option<&str> {
        match usize::try_from(self.sequence.checked_sub(sequence)?).ok()? {
            0 => Some(&self.write_id),
            back => self.previous.get(back - 1).map(String::as_str),
        }
    }
}

impl Repository {
    /// Reads a record in one store call. `None` only when the store itself says it is missing.
    pub async fn read<T: DeserializeOwned>(
        &self,
        key: &Key,
    ) -> Result<Option<Record<T>>, StoreError> {
        decode(key, self.retry("reading", key, || self.backend.get(key, MAX_RECORD_BYTES)).await?)
    }
}
