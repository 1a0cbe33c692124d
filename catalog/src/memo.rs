//! Results remembered by the exact bytes that gave them, in bounded memory.

use foldhash::HashMap;

use crate::limits::MIB;

/// Once its keys weigh this much, a memo starts afresh.
const CAPACITY: usize = MIB / 2;
/// What an entry weighs beyond its key.
const ENTRY_OVERHEAD: usize = 64;

pub(crate) struct Memo<T> {
    entries: HashMap<Box<[u8]>, T>,
    weight: usize,
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self { entries: HashMap::default(), weight: 0 }
    }
}

impl<T: Clone> Memo<T> {
    /// The result for `key`, computed unless it is remembered. Failures are not remembered.
    pub(crate) fn get_or_try<E>(
        &mut self,
        key: &[u8],
        compute: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        if let Some(known) = self.entries.get(key) {
            return Ok(known.clone());
        }
        let value = compute()?;
        if self.weight > CAPACITY {
            self.entries.clear();
            self.weight = 0;
        }
        self.weight += key.len() + ENTRY_OVERHEAD;
        self.entries.insert(key.into(), value.clone());
        Ok(value)
    }
}
