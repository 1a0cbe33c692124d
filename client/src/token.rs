//! Where bearer tokens come from. A token is held only as a header marked sensitive.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use reqwest::header::HeaderValue;
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::{Error, ErrorKind};

const REUSE_FOR: Duration = Duration::from_secs(60);

type Load = dyn Fn() -> BoxFuture<'static, Result<HeaderValue, Error>> + Send + Sync;

/// A bearer token, or a way to get the current one.
///
/// A file or callback is consulted once a minute while in use, and again as soon as its token is
/// refused with 401; that request is then sent once more. Strings convert to a fixed token.
#[derive(Clone)]
pub struct TokenSource(Arc<Source>);

enum Source {
    Fixed(Result<HeaderValue, Error>),
    Refreshed { load: Box<Load>, latest: Mutex<Option<(HeaderValue, Instant)>> },
}

impl TokenSource {
    /// One token that never changes.
    pub fn fixed(token: &str) -> Self {
        Self(Arc::new(Source::Fixed(bearer(token))))
    }

    /// A file that something else keeps current, such as a Kubernetes projected token.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self::callback(move || {
            let path = path.clone();
            async move {
                tokio::fs::read_to_string(&path)
                    .await
                    .map_err(|error| format!("{}: {error}", path.display()))
            }
        })
    }

    /// A function that gets a token. Concurrent requests share one call of it.
    pub fn callback<F, E>(get: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<String, E>> + Send + 'static,
        E: fmt::Display,
    {
        let load: Box<Load> = Box::new(move || {
            let token = get();
            Box::pin(async {
                bearer(&token.await.map_err(|error| denied(format!("no token: {error}")))?)
            })
        });
        Self(Arc::new(Source::Refreshed { load, latest: Mutex::new(None) }))
    }

    /// The `Authorization` value to send, looked up afresh if the one at hand is `refused`.
    pub(crate) async fn header(&self, refused: Option<&HeaderValue>) -> Result<HeaderValue, Error> {
        match &*self.0 {
            Source::Fixed(header) => header.clone(),
            Source::Refreshed { load, latest } => {
                let mut latest = latest.lock().await;
                match &*latest {
                    Some((header, at)) if at.elapsed() < REUSE_FOR && Some(header) != refused => {
                        Ok(header.clone())
                    }
                    _ => Ok(latest.insert((load().await?, Instant::now())).0.clone()),
                }
            }
        }
    }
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
