//! Replaces the network for an [`Inline`](super::Inline) replica.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use bytes::Bytes;
use futures::TryStreamExt;
use pubgate::testing::Transport;
use pubgate_catalog::{Header, Wire};
use pubgate_client::fetch::{Download, Encoding, FetchError};
use pubgate_storage::{Backend, Key, ObjectBody};
use serde_json::{Value, json};
use url::Url;

use crate::fixtures::sha256;
use crate::stores::FaultyBackend;

/// The same stall timeout as the gateway's real fetcher has.
const STALL: Duration = Duration::from_secs(4);
/// A pretend bucket of an upstream SDK. A URL's path there is the object itself, in base64.
const SDK: &str = "https://sdk.test/";

/// Follows a URL by reading its object directly from the store.
pub(super) struct Network(pub(super) Arc<FaultyBackend>);

/// The object that a URL names, whichever store signed it.
pub fn object_of(url: &str) -> Key {
    let path = url.split('?').next().unwrap().replace("%2F", "/");
    path[path.find("objects/").expect("an object's URL")..].parse().unwrap()
}

pub(super) fn sdk_manifest(envelope: &Bytes) -> Value {
    let Header { catalog_version, etag, .. } = Header::read(envelope).unwrap();
    let stored = zstd::bulk::compress(envelope, 1).unwrap();
    json!({
        "protocol_name": Wire::REFERENCE.protocol(), "wire_revision": Wire::REFERENCE.revision(),
        "catalog_version": catalog_version, "etag": etag, "sha256": sha256(envelope),
        "raw_size": envelope.len(), "stored_size": stored.len(),
        "url": format!("{SDK}{}", BASE64_URL_SAFE_NO_PAD.encode(&stored)),
    })
}

impl Network {
    async fn open(&self, url: &str, first_byte: bool) -> Result<ObjectBody, FetchError> {
        let (name, range) = (object_of(url), first_byte.then_some(0..1));
        match tokio::time::timeout(STALL, self.0.get_object(&name, range)).await {
            Ok(Ok(found)) => found.ok_or(FetchError::Status(404)),
            Ok(Err(pubgate_storage::Fault::Permanent(_))) => Err(FetchError::Status(403)),
            Ok(Err(_)) => Err(FetchError::Status(503)),
            Err(_) => Err(FetchError::Unreachable("it stalled".into())),
        }
    }
}

#[async_trait]
impl Transport for Network {
    async fn download(&self, url: &str, _: Option<&Url>, _: u64) -> Result<Download, FetchError> {
        let stored = match url.strip_prefix(SDK) {
            Some(encoded) => BASE64_URL_SAFE_NO_PAD.decode(encoded).unwrap(),
            None => {
                let parts = self.open(url, false).await?.stream.try_collect::<Vec<_>>().await;
                parts.map_err(|cause| FetchError::Unreachable(cause.to_string()))?.concat()
            }
        };
        Ok(Download::new(stored.into(), Encoding::Zstd, 1 << 20))
    }

    async fn probe(&self, url: &str, _: Option<&Url>) -> Result<u64, FetchError> {
        Ok(self.open(url, true).await?.size)
    }
}
