//! Credentials that change while the process runs.
//!
//! A background task refreshes them, so a store call waits only when no valid credentials are
//! cached. If a refresh fails, the cached credentials are used until they expire, and never longer.

use std::{fmt, fs, path::Path, sync::Arc, time::Duration};

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, watch},
    task::JoinHandle,
    time::{sleep, timeout},
};

use super::failure::Failure;

/// The shortest interval between fetches from a source, however many calls are waiting for
/// credentials.
const LEAST_PAUSE: Duration = Duration::from_secs(1);
/// The pause after a failure, and between readings of key files.
pub(super) const SHORT_PAUSE: Duration = Duration::from_secs(3);
const FETCH_TIME: Duration = Duration::from_secs(30);

/// One set of credentials, and its expiry time if known.
pub(super) struct CachedCredential<T> {
    pub(super) value: Arc<T>,
    pub(super) end: Option<DateTime<Utc>>,
}

impl<T> Clone for CachedCredential<T> {
    fn clone(&self) -> Self {
        Self { value: self.value.clone(), end: self.end }
    }
}

impl<T> CachedCredential<T> {
    fn is_usable(&self) -> bool {
        self.end.is_none_or(|end| Utc::now() < end)
    }
}

#[async_trait]
pub(super) trait Source<T>: Send + Sync {
    /// The source's name in logs and errors.
    fn name(&self) -> &str;

    /// Returns new credentials, or `None` if they are unchanged, and how long to wait before the
    /// next fetch. An error must not contain a secret.
    async fn fetch(&self) -> Result<(Option<CachedCredential<T>>, Duration), String>;
}

struct State<T> {
    cached: Option<CachedCredential<T>>,
    failure: Option<String>,
}

struct Shared<T> {
    source: Box<dyn Source<T>>,
    state: watch::Sender<State<T>>,
    wanted: Notify,
}

/// The current credentials of one source.
pub(super) struct CredentialRefresher<T> {
    shared: Arc<Shared<T>>,
    task: Mutex<Option<JoinHandle<()>>>,
}

impl<T: Send + Sync + 'static> CredentialRefresher<T> {
    pub(super) fn new(
        source: impl Source<T> + 'static,
        cached: Option<CachedCredential<T>>,
    ) -> Self {
        let state = watch::Sender::new(State { cached, failure: None });
        let shared = Shared { source: Box::new(source), state, wanted: Notify::new() };
        Self { shared: Arc::new(shared), task: Mutex::default() }
    }

    pub(super) async fn get(&self) -> Result<CachedCredential<T>, Failure> {
        let mut state = self.shared.state.subscribe();
        self.start();
        let usable = |state: &State<T>| state.cached.clone().filter(CachedCredential::is_usable);
        let cached = usable(&state.borrow_and_update());
        if let Some(cached) = cached {
            return Ok(cached);
        }
        self.shared.wanted.notify_waiters();
        state.changed().await.ok();
        let state = state.borrow();
        usable(&state).ok_or_else(|| {
            let cause = state.failure.as_deref().unwrap_or("they have ended; supply new ones");
            let source = self.shared.source.name();
            Failure::NoCredentials(format!("no credentials from {source}: {cause}"))
        })
    }

    /// Starts the refresh task unless it is running. This is done lazily, because a store is opened
    /// outside any tokio runtime and may outlive the first runtime that uses it.
    fn start(&self) {
        let mut task = self.task.lock();
        if task.as_ref().is_none_or(JoinHandle::is_finished) {
            *task = Some(tokio::spawn(self.shared.clone().keep_current()));
        }
    }
}

impl<T> Shared<T> {
    async fn keep_current(self: Arc<Self>) {
        loop {
            let fetched = timeout(FETCH_TIME, self.source.fetch()).await;
            let fetched = fetched.unwrap_or_else(|_| Err("it did not answer in time".into()));
            let wanted = self.wanted.notified();
            let pause = fetched.as_ref().map_or(SHORT_PAUSE, |(_, pause)| *pause);
            self.state.send_modify(|state| self.record(state, fetched.map(|(cached, _)| cached)));
            sleep(LEAST_PAUSE).await;
            timeout(pause.saturating_sub(LEAST_PAUSE), wanted).await.ok();
        }
    }

    fn record(&self, state: &mut State<T>, fetched: Result<Option<CachedCredential<T>>, String>) {
        let source = self.source.name();
        match fetched {
            Ok(Some(cached)) if !cached.is_usable() => {
                let cause = "those that it gave have ended; check this machine's clock";
                self.record(state, Err(cause.into()));
            }
            Ok(Some(cached)) => {
                if state
                    .cached
                    .as_ref()
                    .is_none_or(|old| old.end.is_some_and(|e| Some(e) != cached.end))
                {
                    let until = cached.end.map(tracing::field::display);
                    tracing::info!(source, until, "got the store's credentials");
                }
                *state = State { cached: Some(cached), failure: None };
            }
            Ok(None) => state.failure = None,
            Err(cause) => {
                if state.cached.is_some() && state.failure.as_ref() != Some(&cause) {
                    tracing::warn!(source, "cannot renew the store's credentials: {cause}");
                }
                state.failure = Some(cause);
            }
        }
    }
}

impl<T> Drop for CredentialRefresher<T> {
    fn drop(&mut self) {
        self.task.get_mut().iter().for_each(JoinHandle::abort);
    }
}

impl<T> fmt::Debug for CredentialRefresher<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.shared.source.name())
    }
}

type Read = dyn Fn() -> Result<Vec<String>, String> + Send + Sync;
type Parse<T> = dyn Fn(&[String]) -> Result<T, String> + Send + Sync;

/// A key whose parts are read from files. A change is accepted only when two consecutive reads
/// agree, so that a new id is not paired with an old secret during a rotation.
pub(super) struct KeyFiles<T> {
    read: Arc<Read>,
    parse: Box<Parse<T>>,
    /// The parts in use, and those that were read last.
    parts: Mutex<(Vec<String>, Vec<String>)>,
}

impl<T> KeyFiles<T> {
    pub(super) fn new(
        in_use: Vec<String>,
        read: impl Fn() -> Result<Vec<String>, String> + Send + Sync + 'static,
        parse: impl Fn(&[String]) -> Result<T, String> + Send + Sync + 'static,
    ) -> Self {
        Self { read: Arc::new(read), parse: Box::new(parse), parts: (in_use, Vec::new()).into() }
    }
}

#[async_trait]
impl<T: Send + Sync> Source<T> for KeyFiles<T> {
    fn name(&self) -> &str {
        "the key's files"
    }

    async fn fetch(&self) -> Result<(Option<CachedCredential<T>>, Duration), String> {
        let read = self.read.clone();
        let read = tokio::task::spawn_blocking(move || read()).await;
        let read = read.map_err(|error| error.to_string())??;
        let (in_use, last) = &mut *self.parts.lock();
        let is_stable = std::mem::replace(last, read.clone()) == read;
        if read == *in_use || !is_stable {
            return Ok((None, SHORT_PAUSE));
        }
        let value = Arc::new((self.parse)(&read)?);
        *in_use = read;
        tracing::info!("the store's key has changed, and the new one is in use");
        Ok((Some(CachedCredential { value, end: None }), SHORT_PAUSE))
    }
}

/// The text of a file that holds one secret.
pub(super) fn read_secret(path: &Path) -> Result<String, String> {
    let text =
        fs::read_to_string(path).map_err(|error| format!("cannot read {path:?}: {error}"))?;
    match text.trim_start_matches('\u{feff}').trim() {
        "" => Err(format!("{path:?} is empty")),
        secret => Ok(secret.to_owned()),
    }
}
