//! A local store whose directory is damaged, crowded or moved.

use std::{
    fs::{self, File},
    time::SystemTime,
};

use futures::future::join_all;
use pubgate_storage::{Key, Repository, StoreError};
use tempfile::TempDir;

use crate::{key, names_in, repository_at};

async fn listed(repository: &Repository, after: Option<&Key>, limit: usize) -> Vec<Key> {
    let entries = repository.list(&key("top"), after, limit).await.unwrap();
    entries.into_iter().map(|entry| entry.key).collect()
}

async fn assert_unavailable(repository: &Repository) {
    let outcomes = [
        repository.object_size(&key("top/object")).await.map(drop),
        repository.list(&key("top"), None, 10).await.map(drop),
        repository.create_object(&key("top/new"), "new".into()).await,
    ];
    for outcome in outcomes {
        let named = |message: &str| message.contains("no longer the store that was opened");
        assert!(matches!(&outcome, Err(StoreError::Unavailable(m)) if named(m)), "{outcome:?}");
    }
}

#[tokio::test]
async fn a_root_that_is_gone_empty_or_another_store_is_unavailable_until_it_is_back() {
    let parent = TempDir::new().unwrap();
    let (root, away) = (parent.path().join("störe #1 100%"), parent.path().join("away"));
    let repository = repository_at(&root);
    repository.create_object(&key("top/object"), "kept".into()).await.unwrap();

    fs::rename(&root, &away).unwrap();
    assert_unavailable(&repository).await;
    assert!(!root.exists());
    fs::create_dir(&root).unwrap();
    assert_unavailable(&repository).await;
    assert_eq!(names_in(&root), [""; 0]);
    repository_at(&root);
    assert_unavailable(&repository).await;

    fs::remove_dir_all(&root).unwrap();
    fs::rename(&away, &root).unwrap();
    assert_eq!(repository.object_size(&key("top/object")).await, Ok(Some(4)));
}

#[tokio::test]
async fn opening_removes_abandoned_files_and_spares_those_being_written() {
    let root = TempDir::new().unwrap();
    repository_at(root.path());
    let staging = root.path().join(".staging");
    fs::write(staging.join("abandoned"), "half").unwrap();
    let in_use = File::create(staging.join("in-use")).unwrap();
    in_use.lock().unwrap();
    repository_at(root.path());
    assert_eq!(names_in(staging), ["in-use"]);
}

#[tokio::test]
async fn empty_folders_are_neither_keys_nor_listed_nor_kept() {
    let root = TempDir::new().unwrap();
    let repository = repository_at(root.path());
    for folder in ["top/in-the-way", "top/left/by/a/crash"] {
        fs::create_dir_all(root.path().join(folder)).unwrap();
    }
    assert_eq!(repository.object_size(&key("top/in-the-way")).await, Ok(None));
    repository.create_object(&key("top/in-the-way"), "body".into()).await.unwrap();
    assert_eq!(repository.list_folders(&key("top")).await, Ok(vec![]));
    assert_eq!(names_in(root.path().join("top")), ["in-the-way"]);

    repository.delete(&key("top/in-the-way")).await.unwrap();
    assert_eq!(names_in(root.path()), [".locks", ".pubgate-store", ".staging"]);
}

#[tokio::test]
async fn files_that_other_programs_leave_are_skipped_and_kept() {
    let root = TempDir::new().unwrap();
    let repository = repository_at(root.path());
    repository.create_object(&key("top/object"), "body".into()).await.unwrap();
    for name in [".DS_Store", "Thumbs.db", "object (copy)"] {
        fs::write(root.path().join("top").join(name), "").unwrap();
    }
    assert_eq!(listed(&repository, None, 10).await, [key("top/object")]);
    repository.delete(&key("top/object")).await.unwrap();
    assert_eq!(names_in(root.path().join("top")), [".DS_Store", "Thumbs.db", "object (copy)"]);
}

#[tokio::test]
async fn lock_files_do_not_grow_with_the_keys() {
    let root = TempDir::new().unwrap();
    let repository = repository_at(root.path());
    for index in 0..600 {
        repository.delete(&key(&format!("top/{index}"))).await.unwrap();
    }
    assert!(names_in(root.path().join(".locks")).len() <= 257);
}

#[tokio::test]
async fn a_lock_that_is_never_released_fails_writes_and_not_reads() {
    let root = TempDir::new().unwrap();
    let (repository, key) = (repository_at(root.path()), key("object"));
    repository.create_object(&key, "old".into()).await.unwrap();
    let lock =
        File::open(root.path().join(".locks").join(&names_in(root.path().join(".locks"))[0]));
    lock.as_ref().unwrap().lock().unwrap();

    let outcome = repository.repair_object(&key, "newer".into()).await;
    assert!(
        matches!(&outcome, Err(StoreError::Unavailable(m)) if m.contains("lock")),
        "{outcome:?}"
    );
    assert_eq!(repository.object_size(&key).await, Ok(Some(3)));
    assert_eq!(names_in(root.path().join(".staging")), [""; 0]);
}

#[tokio::test]
async fn writers_keep_their_folders_against_those_who_empty_them() {
    let root = TempDir::new().unwrap();
    let repository = &repository_at(root.path());
    let workers = (0..4).map(|worker| async move {
        let key = key(&format!("top/a/b/{worker}"));
        for _ in 0..20 {
            repository.create_object(&key, "body".into()).await.unwrap();
            assert!(listed(repository, None, 10).await.contains(&key));
            repository.delete(&key).await.unwrap();
        }
    });
    join_all(workers).await;
    assert_eq!(listed(repository, None, 10).await, []);
}

#[tokio::test]
async fn a_large_folder_lists_whole_while_its_keys_are_deleted_and_afresh_from_the_start() {
    let root = TempDir::new().unwrap();
    let repository = repository_at(root.path());
    fs::create_dir(root.path().join("top")).unwrap();
    let keys: Vec<_> = (0..1500).map(|index| key(&format!("top/{index:04}"))).collect();
    for key in &keys {
        File::create(root.path().join(key.as_str())).unwrap();
    }

    let mut seen = listed(&repository, None, 100).await;
    repository.delete(&keys[1499]).await.unwrap();
    while let page = listed(&repository, seen.last(), 100).await
        && let Some(last) = page.last()
    {
        repository.delete(last).await.unwrap();
        seen.extend(page);
    }
    assert_eq!(seen, keys[..1499]);

    repository.create_object(&key("top/0"), "new".into()).await.unwrap();
    assert_eq!(listed(&repository, None, 1).await, [key("top/0")]);
}

#[tokio::test]
async fn the_time_is_read_afresh_from_the_file_system() {
    let root = TempDir::new().unwrap();
    let repository = repository_at(root.path());
    let first = repository.store_time().await.unwrap();
    File::open(root.path().join(".clock")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert!(repository.store_time().await.unwrap() >= first);
}
