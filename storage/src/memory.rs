//! A store that lasts as long as the process. It uses no thread and no timer.

use std::{
    collections::BTreeMap,
    fmt,
    ops::{Bound, Range},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use bytes::Bytes;
use chrono::{DateTime, Utc};
use futures::{StreamExt, stream};
use parking_lot::Mutex;

use crate::{
    Backend, Clock, Condition, Entry, Fault, Key, Location, ObjectBody, Version, backend::clamp,
};

/// The `memory://` store.
pub struct MemoryBackend {
    clock: Arc<dyn Clock>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    items: BTreeMap<String, Item>,
    writes: u64,
}

struct Item {
    entry: Entry,
    body: Bytes,
    version: Version,
}

impl MemoryBackend {
    /// An empty store that tells the time by `clock`.
    pub fn new(clock: Arc<dyn Clock>) -> Self {
        Self { clock, state: Mutex::default() }
    }

    fn write(&self, key: &Key, body: &[u8], condition: Option<&Condition>) -> Option<Version> {
        // Copy the body, because a slice would keep its whole parent buffer alive.
        let body = Bytes::copy_from_slice(body);
        let entry = Entry::new(key.clone(), body.len() as u64, self.clock.now());
        let mut state = self.state.lock();
        let current = state.items.get(key.as_str()).map(|item| &item.version);
        let holds = match condition {
            None => true,
            Some(Condition::Absent) => current.is_none(),
            Some(Condition::Unchanged(version)) => current == Some(version),
        };
        holds.then(|| {
            state.writes += 1;
            let version = Version::new(state.writes.to_string());
            let entry = entry.tagged(Some(version.as_str()));
            state.items.insert(key.to_string(), Item { entry, body, version: version.clone() });
            version
        })
    }

    fn read(&self, key: &Key) -> Option<(Bytes, Version)> {
        let state = self.state.lock();
        state.items.get(key.as_str()).map(|item| (item.body.clone(), item.version.clone()))
    }
}

impl State {
    fn after<'a>(&'a self, start: &str, prefix: &'a Key) -> impl Iterator<Item = &'a Entry> {
        self.items
            .range::<str, _>((Bound::Excluded(start), Bound::Unbounded))
            .map(|(_, item)| &item.entry)
            .take_while(|entry| entry.key.below(prefix).is_some())
    }
}

#[async_trait]
impl Backend for MemoryBackend {
    async fn get(&self, key: &Key, _limit: usize) -> Result<Option<(Bytes, Version)>, Fault> {
        Ok(self.read(key))
    }

    async fn put(
        &self,
        key: &Key,
        body: Bytes,
        condition: &Condition,
    ) -> Result<Option<Version>, Fault> {
        Ok(self.write(key, &body, Some(condition)))
    }

    async fn put_object(&self, key: &Key, body: Bytes, overwrite: bool) -> Result<(), Fault> {
        self.write(key, &body, (!overwrite).then_some(&Condition::Absent));
        Ok(())
    }

    async fn get_object(
        &self,
        key: &Key,
        range: Option<Range<u64>>,
    ) -> Result<Option<ObjectBody>, Fault> {
        Ok(self.read(key).map(|(body, _)| {
            let size = body.len() as u64;
            let Range { start, end } = clamp(range, size);
            let part = body.slice(start as usize..end as usize);
            ObjectBody::new(size, stream::iter([Ok(part)]).boxed())
        }))
    }

    async fn size(&self, key: &Key) -> Result<Option<u64>, Fault> {
        Ok(self.read(key).map(|(body, _)| body.len() as u64))
    }

    async fn delete(&self, key: &Key) -> Result<(), Fault> {
        self.state.lock().items.remove(key.as_str());
        Ok(())
    }

    async fn list(
        &self,
        prefix: &Key,
        after: Option<&Key>,
        limit: usize,
    ) -> Result<Vec<Entry>, Fault> {
        let folder = format!("{prefix}/");
        let start = after.map_or("", Key::as_str).max(&folder);
        Ok(self.state.lock().after(start, prefix).take(limit).cloned().collect())
    }

    async fn list_folders(&self, prefix: &Key) -> Result<Vec<String>, Fault> {
        let state = self.state.lock();
        let folder_after = |start: String| {
            state
                .after(&start, prefix)
                .find_map(|entry| Some(entry.key.below(prefix)?.split_once('/')?.0))
        };
        let first = folder_after(format!("{prefix}/"));
        // `0` sorts right after `/`, so starting there skips every key in the folder `name`.
        let next = |name: &&str| folder_after(format!("{prefix}/{name}0"));
        Ok(std::iter::successors(first, next).map(str::to_owned).collect())
    }

    async fn time(&self) -> Result<DateTime<Utc>, Fault> {
        Ok(self.clock.now())
    }

    async fn sign(
        &self,
        _: &Key,
        _: DateTime<Utc>,
        _: Duration,
    ) -> Result<Option<Location>, Fault> {
        Ok(None)
    }
}

impl fmt::Debug for MemoryBackend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("memory://")
    }
}
