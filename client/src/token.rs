//! Where bearer tokens come from. A token is held only as a header marked sensitive.
//!
//! Concurrent requests share one lookup and its outcome. No lock is held while it runs, and no
//! request waits for it longer than its timeout.

use std::fmt;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared, WeakShared};
use parking_lot::Mutex;
use reqwest::header::HeaderValue;
use secrecy::{ExposeSecret, SecretString};
use tokio::time::Instant;

use crate::error::printable;
use crate::{Error, ErrorKind};

const REUSE_FOR: Duration = Duration::from_secs(60);

type Lookup = BoxFuture<'static, Result<HeaderValue, Error>>;

/// A bearer token, or a way to get the current one.
///
/// A file or callback is consulted once a minute while in use, and again as soon as its token is
/// refused with 401; that request is then sent once more. A lookup that outlasts the client's
/// [`timeout`](crate::Builder::timeout) fails with [`ErrorKind::Unavailable`]. Strings convert to a
/// fixed token.
#[derive(Clone)]
pub struct TokenSource(Source);

#[derive(Clone)]
enum Source {
    Fixed(Result<HeaderValue, Error>),
    Refreshed(Arc<TokenRefresher>),
}

struct TokenRefresher {
    start_lookup: Box<dyn Fn() -> Lookup + Send + Sync>,
    state: Mutex<State>,
}

#[derive(Default)]
enum State {
    #[default]
    Empty,
    /// The handle is weak, so the lookup is cancelled when no request waits for it any more.
    LookingUp(WeakShared<Lookup>),
    Loaded {
        header: HeaderValue,
        at: Instant,
    },
}

impl TokenSource {
    /// One token that never changes.
    pub fn fixed(token: &str) -> Self {
        Self(Source::Fixed(bearer(token)))
    }

    /// Reads the token from a file that another process updates, such as a Kubernetes projected
    /// token.
    ///
    /// A file that is missing, forbidden or not text fails the call with [`ErrorKind::Denied`].
    pub fn file(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self::refreshed(move || read_file(path.clone()).boxed())
    }

    /// A function that gets a token. Concurrent requests share one call of it.
    ///
    /// Its failure counts as an outage: the request is retried, and then fails with
    /// [`ErrorKind::Unavailable`].
    pub fn callback<F, E>(get: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<String, E>> + Send + 'static,
        E: fmt::Display,
    {
        let failed = |error: E| unavailable(&format!("the token callback failed: {error}"));
        Self::refreshed(move || get().map(move |token| bearer(&token.map_err(failed)?)).boxed())
    }

    fn refreshed(start_lookup: impl Fn() -> Lookup + Send + Sync + 'static) -> Self {
        let (start_lookup, state) = (Box::new(start_lookup), Mutex::default());
        Self(Source::Refreshed(Arc::new(TokenRefresher { start_lookup, state })))
    }

    /// Returns the `Authorization` header to send. If the cached header equals `refused`, the token
    /// is looked up again.
    pub(crate) async fn header(
        &self,
        refused: Option<&HeaderValue>,
        timeout: Duration,
    ) -> Result<HeaderValue, Error> {
        let source = match &self.0 {
            Source::Fixed(header) => return header.clone(),
            Source::Refreshed(source) => source,
        };
        let lookup = {
            let mut state = source.state.lock();
            match &*state {
                State::Loaded { header, at }
                    if at.elapsed() < REUSE_FOR && Some(header) != refused =>
                {
                    return Ok(header.clone());
                }
                State::LookingUp(lookup) if let Some(lookup) = lookup.upgrade() => lookup,
                _ => {
                    let lookup = source.clone().look_up(timeout);
                    *state = lookup.downgrade().map_or(State::Empty, State::LookingUp);
                    lookup
                }
            }
        };
        // Another client may have started the lookup, with a longer timeout than ours.
        within(timeout, lookup).await
    }
}

impl TokenRefresher {
    /// Starts a shared lookup. It has its own timeout, because new requests that join a hung lookup
    /// could otherwise keep it alive forever.
    fn look_up(self: Arc<Self>, timeout: Duration) -> Shared<Lookup> {
        let lookup = async move {
            let outcome = within(timeout, (self.start_lookup)()).await;
            *self.state.lock() = match &outcome {
                Ok(header) => State::Loaded { header: header.clone(), at: Instant::now() },
                Err(_) => State::Empty,
            };
            outcome
        };
        lookup.boxed().shared()
    }
}

async fn within(
    timeout: Duration,
    lookup: impl Future<Output = Result<HeaderValue, Error>>,
) -> Result<HeaderValue, Error> {
    let timed_out = |_| Err(unavailable(&format!("no token: the lookup took over {timeout:?}")));
    tokio::time::timeout(timeout, lookup).await.unwrap_or_else(timed_out)
}

async fn read_file(path: PathBuf) -> Result<HeaderValue, Error> {
    use io::ErrorKind::{InvalidData, IsADirectory, NotADirectory, NotFound, PermissionDenied};
    let token = tokio::fs::read_to_string(&path).await.map_err(|error| {
        let message = format!("no token: {}: {error}", path.display());
        match error.kind() {
            NotFound | NotADirectory | IsADirectory | PermissionDenied | InvalidData => {
                denied(message)
            }
            _ => unavailable(&message),
        }
    })?;
    bearer(&token)
}

fn bearer(token: &str) -> Result<HeaderValue, Error> {
    let token = token.trim_start_matches('\u{feff}').trim();
    if token.is_empty() {
        return Err(denied("the token is empty"));
    }
    let mut header = HeaderValue::try_from(format!("Bearer {token}"))
        .ok()
        .filter(|_| token.bytes().all(|byte| byte.is_ascii_graphic()))
        .ok_or_else(|| {
            denied(
                "the token has spaces or other stray characters; give it alone, without `Bearer`",
            )
        })?;
    header.set_sensitive(true);
    Ok(header)
}

fn denied(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Denied, message)
}

fn unavailable(message: &str) -> Error {
    Error::new(ErrorKind::Unavailable, printable(message))
}

impl From<&str> for TokenSource {
    fn from(token: &str) -> Self {
        Self::fixed(token)
    }
}

impl From<&String> for TokenSource {
    fn from(token: &String) -> Self {
        Self::fixed(token)
    }
}

impl From<String> for TokenSource {
    fn from(token: String) -> Self {
        Self::fixed(&token)
    }
}

impl From<SecretString> for TokenSource {
    fn from(token: SecretString) -> Self {
        Self::fixed(token.expose_secret())
    }
}

impl fmt::Debug for TokenSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TokenSource").finish_non_exhaustive()
    }
}
