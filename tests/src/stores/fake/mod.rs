//! A bucket served on loopback, which speaks as much of S3 or of GCS's XML API as pubgate uses.
//!
//! It follows the vendors' documents, and proves nothing about the real services. Signed URLs are
//! checked in full; an `Authorization` header is checked only for its kind and key id.

mod bucket;

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    extract::{DefaultBodyLimit, State},
    http::{HeaderMap, Method, Uri},
    response::Response,
    serve::ListenerExt,
};
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::{net::TcpListener, task::JoinHandle};
use url::Url;

use self::bucket::Bucket;

/// Which service a [`FakeStore`] stands in for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// Conditions on ETags, which hash the body.
    S3,
    /// Conditions on generations.
    Gcs,
}

/// Behaviour that a [`FakeStore`] takes on when asked.
#[derive(Clone, Debug, Default)]
pub struct Quirks {
    /// Answers 429 to a write within a second of the key's last, as GCS and R2 do.
    pub one_write_a_second: bool,
    /// Decompresses, and then ignores `Range`, unless the object is `no-transform` or the client
    /// accepts its encoding.
    pub transcode: bool,
    /// Sends encoded objects without `Content-Length`.
    pub omit_content_length: bool,
    /// Accepts every write whatever its condition, as Garage does.
    pub ignore_conditions: bool,
    /// Lets an update create a missing key, as older MinIO does.
    pub update_creates_missing_key: bool,
    /// Answers `NoSuchBucket` to everything.
    pub bucket_missing: bool,
    /// Answers `AccessDenied` to everything.
    pub access_denied: bool,
    /// Lists at most this many keys a page, whatever was asked for.
    pub page_size: Option<usize>,
    /// How far its clock is ahead, for `Date`, modification times and the expiry of signed URLs.
    pub clock_ahead: Duration,
}

/// The server, which stops accepting when dropped.
pub struct FakeStore {
    url: Url,
    bucket: Arc<Mutex<Bucket>>,
    task: JoinHandle<()>,
}

impl FakeStore {
    /// The name of its one bucket.
    pub const BUCKET: &str = "bucket";
    /// The S3 key that it accepts.
    pub const KEY_ID: &str = "fake-key-id";
    /// That key's secret.
    pub const SECRET: &str = "fake-secret-access-key";

    /// Starts with an empty bucket and no quirks.
    pub async fn start(dialect: Dialect) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
        let bucket = Arc::new(Mutex::new(Bucket::new(dialect)));
        let app = Router::new()
            .fallback(handle)
            .layer(DefaultBodyLimit::disable())
            .with_state(bucket.clone());
        let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
        let task = tokio::spawn(async { axum::serve(listener, app).await.unwrap() });
        Self { url, bucket, task }
    }

    /// Where it listens.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// Changes its behaviour from the next request on.
    pub fn set(&self, change: impl FnOnce(&mut Quirks)) {
        change(&mut self.bucket.lock().quirks);
    }

    /// Every key in the bucket, in order, with the store's prefix.
    pub fn keys(&self) -> Vec<String> {
        self.bucket.lock().keys()
    }

    /// Stores `body` as another program would, under any name and with any headers.
    pub fn insert(&self, key: &str, body: impl Into<Bytes>, headers: &[(&'static str, &str)]) {
        let headers =
            headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        self.bucket.lock().insert(key, body.into(), &headers.collect());
    }
}

impl Drop for FakeStore {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn handle(
    State(bucket): State<Arc<Mutex<Bucket>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let url = format!("http://fake{uri}").parse().unwrap();
    bucket.lock().answer(&method, &url, &headers, body)
}
