//! A local store shared by processes, some of which are killed.
//!
//! Each test runs itself again as its writers, which `WRITER_ROOT` tells apart.

use std::{env, path::Path, process::Stdio, time::Duration};

use futures::{TryStreamExt, future::join_all};
use pubgate_storage::{Commit, Key, Repository};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

use crate::{key, names_in, repository_at};

const WRITER_ROOT: &str = "PUBGATE_TEST_WRITER_ROOT";
const OBJECT_BYTES: usize = 300_000;

#[derive(Serialize, Deserialize)]
struct Counter {
    count: u64,
}

fn object(count: u64) -> (Key, Vec<u8>) {
    (key(&format!("objects/{count}/body")), vec![count as u8; OBJECT_BYTES])
}

/// Stores each count's object, then commits the count, then reports it.
async fn write(root: &str, wins: usize) {
    let (repository, counter) = (repository_at(root.as_ref()), key("records/counter"));
    for _ in 0..wins {
        loop {
            let base = repository.read::<Counter>(&counter).await.unwrap();
            let count = base.as_ref().map_or(1, |base| base.body.count + 1);
            let (key, body) = object(count);
            repository.create_object(&key, body.into()).await.unwrap();
            let outcome = repository.commit(&counter, base.as_ref(), Counter { count }).await;
            if !matches!(outcome.unwrap(), Commit::Lost(_)) {
                println!("\nwon {count}");
                break;
            }
        }
    }
}

fn spawn_writer(test: &str, root: &Path) -> Child {
    Command::new(env::current_exe().unwrap())
        .args(["--exact", "--nocapture", test])
        .env(WRITER_ROOT, root)
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap()
}

/// The counts that a writer reports until it ends. It is killed `linger` after its first.
async fn wins_of(mut writer: Child, linger: Option<Duration>) -> Vec<u64> {
    let mut lines = BufReader::new(writer.stdout.take().unwrap()).lines();
    let mut wins = Vec::new();
    while let Some(line) = lines.next_line().await.unwrap() {
        let Some(count) = line.strip_prefix("won ") else { continue };
        wins.push(count.parse().unwrap());
        if let (Some(linger), 1) = (linger, wins.len()) {
            tokio::time::sleep(linger).await;
            writer.start_kill().unwrap();
        }
    }
    let status = writer.wait().await.unwrap();
    assert_eq!(status.code(), linger.is_none().then_some(0), "{status}");
    wins
}

/// Checks that the counter and all objects are whole, and returns the count.
async fn checked_count(repository: &Repository) -> u64 {
    let counter = repository.read::<Counter>(&key("records/counter")).await.unwrap().unwrap();
    assert_eq!(counter.sequence, counter.body.count);
    let stored = repository.list(&key("objects"), None, usize::MAX).await.unwrap().len() as u64;
    assert!((counter.sequence..=counter.sequence + 1).contains(&stored));
    for (key, body) in (1..=stored).map(object) {
        let found = repository.read_object(&key, None).await.unwrap().unwrap();
        assert!(found.stream.try_collect::<Vec<_>>().await.unwrap().concat() == body, "{key}");
    }
    counter.sequence
}

#[tokio::test]
async fn racing_processes_win_each_count_once() {
    if let Ok(root) = env::var(WRITER_ROOT) {
        return write(&root, 15).await;
    }
    let parent = TempDir::new().unwrap();
    let root = parent.path().join("made/by/the/writers");
    let writers =
        (0..4).map(|_| spawn_writer("processes::racing_processes_win_each_count_once", &root));
    let mut wins = join_all(writers.map(|writer| wins_of(writer, None))).await.concat();
    wins.sort_unstable();
    assert_eq!(wins, Vec::from_iter(1..=60));
    assert_eq!(checked_count(&repository_at(&root)).await, 60);
}

#[tokio::test]
async fn killed_writers_lose_no_acknowledged_commit_and_leave_nothing_partial() {
    const TEST: &str =
        "processes::killed_writers_lose_no_acknowledged_commit_and_leave_nothing_partial";
    if let Ok(root) = env::var(WRITER_ROOT) {
        return write(&root, 5000).await;
    }
    let root = TempDir::new().unwrap();
    let mut acknowledged = Vec::new();
    for round in 0..10 {
        let writers = (0..3).map(|writer| {
            let linger = Duration::from_millis((round * 3 + writer) % 8);
            wins_of(spawn_writer(TEST, root.path()), Some(linger))
        });
        acknowledged.extend(join_all(writers).await.concat());
        acknowledged.sort_unstable();
        assert!(acknowledged.is_sorted_by(|a, b| a < b), "a count was won twice: {acknowledged:?}");
        assert!(checked_count(&repository_at(root.path())).await >= *acknowledged.last().unwrap());
        assert_eq!(names_in(root.path().join(".staging")), [""; 0]);
    }
}
