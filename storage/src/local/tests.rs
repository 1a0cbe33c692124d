//! A local store on a disk whose folder syncs fail or stall.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::{Condvar, Mutex};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::LocalBackend;
use crate::{Commit, Key, Repository, StoreError, SystemClock, SystemEntropy};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Owner {
    name: String,
}

fn owner(name: &str) -> Owner {
    Owner { name: name.into() }
}

fn key(text: &str) -> Key {
    text.parse().unwrap()
}

#[derive(Clone, Default, PartialEq)]
enum Syncs {
    #[default]
    Work,
    Fail,
    FailAt(PathBuf),
    Stall,
}

#[derive(Default)]
struct Disk {
    syncs: Mutex<Syncs>,
    changed: Condvar,
    synced: Mutex<Vec<PathBuf>>,
}

impl Disk {
    fn set(&self, syncs: Syncs) {
        *self.syncs.lock() = syncs;
        self.changed.notify_all();
    }

    fn sync(&self, folder: &Path) -> io::Result<()> {
        let mut syncs = self.syncs.lock();
        self.changed.wait_while(&mut syncs, |syncs| *syncs == Syncs::Stall);
        if *syncs == Syncs::Fail || *syncs == Syncs::FailAt(folder.into()) {
            return Err(io::Error::from_raw_os_error(5));
        }
        self.synced.lock().push(folder.into());
        Ok(())
    }

    fn take_synced(&self) -> Vec<PathBuf> {
        std::mem::take(&mut self.synced.lock())
    }

    /// Each repository shares only the disk with the others, as separate processes do.
    fn open(self: &Arc<Self>, root: &Path) -> io::Result<Repository> {
        let disk = self.clone();
        let backend = LocalBackend::open_with(root, Box::new(move |folder| disk.sync(folder)))?;
        Ok(Repository::new(Arc::new(backend), Arc::new(SystemClock), Arc::new(SystemEntropy)))
    }
}

/// A new store, and two repositories on it.
fn store() -> (TempDir, Arc<Disk>, [Repository; 2]) {
    let (root, disk) = (TempDir::new().unwrap(), Arc::<Disk>::default());
    let repositories = [(); 2].map(|()| disk.open(root.path()).unwrap());
    disk.take_synced();
    (root, disk, repositories)
}

#[track_caller]
fn assert_unknown<T: std::fmt::Debug>(outcome: Result<T, StoreError>) {
    assert!(matches!(outcome, Err(StoreError::OutcomeUnknown(_))), "{outcome:?}");
}

#[track_caller]
fn assert_unavailable<T: std::fmt::Debug>(outcome: Result<T, StoreError>) {
    assert!(matches!(outcome, Err(StoreError::Unavailable(_))), "{outcome:?}");
}

#[tokio::test]
async fn a_commit_is_unknown_while_any_folder_above_it_fails_to_sync() {
    let commits = ["", "records", "records/shop"].map(async |folder| {
        let (root, disk, [writer, _]) = store();
        disk.set(Syncs::FailAt(root.path().join(folder)));
        assert_unknown(writer.commit(&key("records/shop/a"), None, owner("a")).await);
    });
    futures::future::join_all(commits).await;
}

#[tokio::test]
async fn a_commit_whose_sync_stalls_is_unknown_and_hidden_from_readers() {
    let (root, disk, [writer, other]) = store();
    let key = key("records/a");
    disk.set(Syncs::Stall);
    let read_once_renamed = async {
        while !root.path().join(key.as_str()).exists() {
            tokio::task::yield_now().await;
        }
        other.read::<Owner>(&key).await
    };
    let (commit, read) = tokio::join!(writer.commit(&key, None, owner("a")), read_once_renamed);
    disk.set(Syncs::Work);
    assert_unknown(commit);
    assert_unavailable(read);
    assert_eq!(other.read::<Owner>(&key).await.unwrap().unwrap().body, owner("a"));
}

#[tokio::test]
async fn an_unsynced_record_is_reported_to_nobody_until_a_reader_has_synced_it() {
    let (root, disk, [writer, other]) = store();
    let key = key("records/a");
    disk.set(Syncs::Fail);
    writer.commit(&key, None, owner("a")).await.map(drop).ok();
    let (read, rival) =
        tokio::join!(other.read::<Owner>(&key), other.commit(&key, None, owner("b")));
    assert_unavailable(read);
    assert_unavailable(rival);

    disk.set(Syncs::Work);
    let restarted = disk.open(root.path()).unwrap();
    assert_eq!(restarted.read::<Owner>(&key).await.unwrap().unwrap().body, owner("a"));
    assert_eq!(disk.take_synced(), [root.path().join("records"), root.path().into()]);
    assert_eq!(other.read::<Owner>(&key).await.unwrap().unwrap().body, owner("a"));
    assert!(disk.take_synced().is_empty(), "a synced record is read without another sync");
}

#[tokio::test]
async fn an_unsynced_object_is_neither_acknowledged_nor_found() {
    let (_root, disk, [writer, other]) = store();
    let key = key("objects/a");
    disk.set(Syncs::Fail);
    assert_unavailable(writer.create_object(&key, "body".into()).await);
    let (again, size, body) = tokio::join!(
        other.create_object(&key, "body".into()),
        other.object_size(&key),
        other.read_object(&key, None)
    );
    assert_unavailable(again);
    assert_unavailable(size);
    assert_unavailable(body);

    disk.set(Syncs::Work);
    other.create_object(&key, "body".into()).await.unwrap();
    assert_eq!(other.object_size(&key).await, Ok(Some(4)));
}

#[tokio::test]
async fn an_unsynced_delete_is_neither_acknowledged_nor_seen() {
    let (root, disk, [writer, other]) = store();
    let key = key("records/a");
    assert!(matches!(writer.commit(&key, None, owner("a")).await, Ok(Commit::Won(_))));
    disk.set(Syncs::Fail);
    assert_unknown(writer.delete_once(&key).await);
    let (again, read) = tokio::join!(other.delete(&key), other.read::<Owner>(&key));
    assert_unavailable(again);
    assert_unavailable(read);

    disk.set(Syncs::Work);
    disk.take_synced();
    assert_eq!(other.read::<Owner>(&key).await, Ok(None));
    assert!(disk.take_synced().contains(&root.path().into()));
}

#[test]
fn a_new_store_does_not_open_until_the_folders_above_it_are_synced() {
    let (parent, disk) = (TempDir::new().unwrap(), Arc::<Disk>::default());
    let root = parent.path().join("new/store");
    disk.set(Syncs::FailAt(parent.path().into()));
    for _ in 0..2 {
        assert!(disk.open(&root).is_err());
    }
    disk.set(Syncs::Work);
    disk.open(&root).unwrap();
    assert!(disk.take_synced().contains(&parent.path().into()));
}
