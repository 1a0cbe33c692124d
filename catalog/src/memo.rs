//! A bounded cache of results, keyed by the exact input bytes.

use foldhash::HashMap;

use crate::limits::MIB;

/// The cache is emptied once its keys take this many bytes.
const CAPACITY: usize = MIB / 2;
/// The bytes that are counted for an entry in addition to its key.
const ENTRY_OVERHEAD: usize = 64;

pub(crate) struct Memo<T> {
    entries: HashMap<Box<[u8]>, T>,
    bytes: usize,
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self { entries: HashMap::default(), bytes: 0 }
    }
}

impl<T: Clone> Memo<T> {
    /// Returns the cached result for `key`, or computes and caches it. Errors are not cached.
    pub(crate) fn get_or_try<E>(
        &mut self,
        key: &[u8],
        compute: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        if let Some(known) = self.entries.get(key) {
            return Ok(known.clone());
        }
        let value = compute()?;
        if self.bytes > CAPACITY {
            self.entries.clear();
            self.bytes = 0;
        }
        self.bytes += key.len() + ENTRY_OVERHEAD;
        self.entries.insert(key.into(), value.clone());
        Ok(value)
    }
}
