//! A loopback server that plays a script of replies and records what it was asked.

use std::collections::VecDeque;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::http::{HeaderMap, Method, Uri};
use axum::response::Response;
use bytes::Bytes;
use pubgate_client::{Builder, Client, Identity, Wire};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::sync::watch;

pub(crate) const TOKEN: &str = "secret-token";
pub(crate) const SIGNED_URL: &str = "https://store.example/object?signature=secret-signature";

#[derive(Clone)]
pub(crate) struct Seen {
    pub(crate) method: Method,
    pub(crate) uri: Uri,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
}

impl Seen {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    pub(crate) fn query(&self, name: &str) -> Option<String> {
        let mut fields = url::form_urlencoded::parse(self.uri.query()?.as_bytes());
        fields.find(|(field, _)| field == name).map(|(_, value)| value.into_owned())
    }
}

pub(crate) struct Mock {
    pub(crate) url: String,
    seen: watch::Receiver<Vec<Seen>>,
}

impl Mock {
    /// Past the end of `script`, every request gets 418.
    pub(crate) async fn play(script: impl IntoIterator<Item = Response>) -> Self {
        let script = Arc::new(parking_lot::Mutex::new(VecDeque::from_iter(script)));
        let (record, seen) = watch::channel(Vec::new());
        let handler = move |method, uri, headers, body| async move {
            record.send_modify(|seen| seen.push(Seen { method, uri, headers, body }));
            script.lock().pop_front().unwrap_or_else(|| reply(418, &[], ""))
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, Router::new().fallback(handler)).into_future());
        Self { url, seen }
    }

    pub(crate) fn builder(&self) -> Builder {
        Client::builder(&self.url, TOKEN).retries(0)
    }

    pub(crate) fn client(&self) -> Client {
        self.builder().build().unwrap()
    }

    pub(crate) fn seen(&self) -> Vec<Seen> {
        self.seen.borrow().clone()
    }

    /// Each request so far, as its method and the last segment of its path.
    pub(crate) fn calls(&self) -> Vec<String> {
        let call = |seen: &Seen| {
            format!("{} {}", seen.method, seen.uri.path().rsplit('/').next().unwrap())
        };
        self.seen().iter().map(call).collect()
    }

    pub(crate) async fn until_asked(&self, times: usize) {
        let mut seen = self.seen.clone();
        let asked = seen.wait_for(|seen| seen.len() >= times);
        tokio::time::timeout(std::time::Duration::from_secs(30), asked).await.unwrap().unwrap();
    }
}

pub(crate) fn reply(status: u16, headers: &[(&str, &str)], body: impl Into<Body>) -> Response {
    let builder = Response::builder().status(status);
    headers
        .iter()
        .fold(builder, |builder, (name, value)| builder.header(*name, *value))
        .body(body.into())
        .unwrap()
}

pub(crate) fn json(status: u16, body: Value) -> Response {
    reply(status, &[], body.to_string())
}

pub(crate) fn problem(status: u16, code: &str) -> Response {
    json(status, json!({"code": code, "detail": "do this", "request_id": "r-1"}))
}

pub(crate) fn with_header(mut response: Response, name: &'static str, value: &str) -> Response {
    response.headers_mut().insert(name, value.parse().unwrap());
    response
}

pub(crate) fn descriptor(url: &str, contents: &[u8]) -> Value {
    json!({
        "key": "k", "manifest_id": "m", "namespace": "shop", "revision": "r1", "catalog_version": 1,
        "wire": "vgi.v3/3.2", "etag": "e1", "sha256": sha256(contents), "raw_size": contents.len(),
        "stored_size": contents.len(), "content_encoding": "identity", "url": url,
        "expires_at": "2030-01-01T00:00:00Z", "retain_until": "2030-02-01T00:00:00Z",
        "counts": pubgate_client::api::Counts::default(),
        "required_profiles": [], "a_field_from_the_future": true,
    })
}

pub(crate) fn published(status: u16) -> Response {
    json(status, descriptor(SIGNED_URL, b""))
}

pub(crate) fn identity() -> Identity {
    Identity::shared("shop", "r1", 1, Wire::REFERENCE, "everyone")
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// A loopback URL at which nothing listens for as long as the socket is kept.
pub(crate) fn dead_url() -> (String, tokio::net::TcpSocket) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    (format!("http://{}", socket.local_addr().unwrap()), socket)
}
