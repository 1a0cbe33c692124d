//! Checks that every store behaves alike, by the values that are read back.

mod faults;
mod harness;
mod http;
mod listing;
mod objects;
mod probe;
mod records;
mod signing;

use std::{fmt::Debug, ops::Range, time::Duration};

use bytes::Bytes;
use futures::TryStreamExt;
use pubgate_storage::{Commit, Key, Location, Record, Repository, StoreError};
use rand::{Rng, SeedableRng, rngs::StdRng};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};

pub(crate) const HOUR: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Note {
    pub(crate) text: String,
}

pub(crate) fn note(text: impl ToString) -> Note {
    Note { text: text.to_string() }
}

pub(crate) fn key(text: &str) -> Key {
    text.parse().unwrap()
}

pub(crate) fn noise(length: usize) -> Bytes {
    let mut bytes = vec![0; length];
    StdRng::seed_from_u64(length as u64).fill_bytes(&mut bytes);
    bytes.into()
}

#[track_caller]
pub(crate) fn won(outcome: Result<Commit<Note>, StoreError>) -> Record<Note> {
    match outcome {
        Ok(Commit::Won(record)) => record,
        other => panic!("expected to win, got {other:?}"),
    }
}

/// The message of a [`StoreError::Unavailable`].
#[track_caller]
pub(crate) fn unavailable<T: Debug>(outcome: Result<T, StoreError>) -> String {
    match outcome {
        Err(StoreError::Unavailable(message)) => message,
        other => panic!("expected an unavailable store, got {other:?}"),
    }
}

pub(crate) async fn read_note(repository: &Repository, key: &Key) -> Option<Record<Note>> {
    repository.read(key).await.unwrap()
}

/// The object's whole size, and its bytes in `range`.
pub(crate) async fn read_range(
    repository: &Repository,
    key: &Key,
    range: Option<Range<u64>>,
) -> Result<Option<(u64, Bytes)>, StoreError> {
    let Some(body) = repository.read_object(key, range).await? else { return Ok(None) };
    let chunks: Vec<Bytes> = body.stream.try_collect().await?;
    Ok(Some((body.size, chunks.concat().into())))
}

pub(crate) async fn read_bytes(repository: &Repository, key: &Key) -> Option<Bytes> {
    read_range(repository, key, None).await.unwrap().map(|(_, bytes)| bytes)
}

/// Asserts that every kind of call fails as unavailable, and that none reports a missing key, an
/// empty listing or a lost race.
pub(crate) async fn assert_all_unavailable(
    repository: &Repository,
    key: &Key,
    base: &Record<Note>,
) {
    let folder = self::key(key.as_str().split('/').next().unwrap());
    tokio::join!(
        async { unavailable(repository.read::<Note>(key).await) },
        async { unavailable(repository.commit(key, Some(base), note("update")).await) },
        async { unavailable(repository.commit(key, None, note("create")).await) },
        async { unavailable(repository.create_object(key, noise(10)).await) },
        async { unavailable(repository.repair_object(key, noise(10)).await) },
        async { unavailable(repository.object_size(key).await) },
        async { unavailable(repository.read_object(key, None).await) },
        async { unavailable(repository.list(&folder, None, 10).await) },
        async { unavailable(repository.list_folders(&folder).await) },
        async { unavailable(repository.store_time().await) },
        async { unavailable(repository.delete(key).await) },
    );
}

/// A request to a signed URL, from a client with no credentials.
pub(crate) fn request(method: reqwest::Method, location: &Location) -> reqwest::RequestBuilder {
    let url = location.url.expose_secret();
    let client = reqwest::Client::builder();
    let client =
        if url.starts_with("http:") { client.no_proxy().tls_certs_only([]) } else { client };
    client.build().unwrap().request(method, url)
}

pub(crate) async fn get(location: &Location) -> reqwest::Response {
    request(reqwest::Method::GET, location).send().await.unwrap()
}
