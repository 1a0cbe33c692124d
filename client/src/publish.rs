//! Uploads envelopes, and manages the lease that keeps other workers from building the same one.

use std::convert::Infallible;
use std::time::Duration;

use bytes::Bytes;
use pubgate_openapi::{ARROW_STREAM, Descriptor, Identity, Lease, Published};
use reqwest::header::{CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE};
use reqwest::{Body, Method, RequestBuilder, StatusCode};

use crate::client::publication_path;
use crate::connection::{Reply, retry_after};
use crate::fetch::blocking;
use crate::transport::is_loopback;
use crate::{Client, Error, Progress};

/// A smaller body fits in TCP's initial window, so compressing it would save no round trip.
const SMALL_BODY: usize = 12 << 10;
const ZSTD_LEVEL: i32 = 1;
const UPLOAD_CHUNK: usize = 256 << 10;
/// The slowest upload rate that is allowed for. An upload's timeout grows with its size at this
/// rate.
const SLOWEST_BYTES_A_SECOND: usize = 256 << 10;

/// The gateway's answer to a request for the lease.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LeaseOutcome {
    /// The catalog is already published, so there is nothing to build.
    Published(Box<Descriptor>),
    /// The caller holds the lease. It should build and publish, and renew the lease meanwhile.
    Granted(Lease),
    /// Another worker is still building. Ask again after this long.
    Busy(Duration),
}

impl Client {
    /// Publishes an uncompressed envelope. If the identity is already published, returns the
    /// existing descriptor.
    pub async fn publish(
        &self,
        identity: &Identity,
        envelope: impl Into<Bytes>,
    ) -> Result<Published, Error> {
        self.put(identity, envelope.into(), None).await
    }

    /// Like [`publish`](Self::publish), and ends `lease` whether or not the gateway accepts the
    /// envelope.
    pub async fn publish_leased(
        &self,
        identity: &Identity,
        envelope: impl Into<Bytes>,
        lease: &Lease,
    ) -> Result<Published, Error> {
        self.put(identity, envelope.into(), Some(&lease.lease)).await
    }

    /// Asks for the lease to build, waiting up to `wait` (in whole seconds) while another worker
    /// holds it.
    pub async fn lease(&self, identity: &Identity, wait: Duration) -> Result<LeaseOutcome, Error> {
        let timeout = self.connection.timeout.saturating_add(wait);
        let waiting =
            |request: RequestBuilder| request.query(&[("wait", wait.as_secs())]).timeout(timeout);
        lease_outcome(&self.send(Method::POST, identity, Some("lease"), waiting).await?)
    }

    /// Extends a lease. Any outcome but [`LeaseOutcome::Granted`] means that it is no longer held.
    pub async fn renew(&self, identity: &Identity, lease: &Lease) -> Result<LeaseOutcome, Error> {
        let held = |request: RequestBuilder| {
            request.query(&[("lease", lease.lease.as_str()), ("wait", "0")])
        };
        lease_outcome(&self.send(Method::POST, identity, Some("lease"), held).await?)
    }

    /// Gives up a lease, so that a waiting worker can take it. This is not retried, because the
    /// lease also expires by itself.
    pub async fn release(&self, identity: &Identity, lease: &Lease) -> Result<(), Error> {
        let held = |request: RequestBuilder| {
            request.query(&identity.query()).query(&[("lease", &lease.lease)])
        };
        self.connection
            .send_once(Method::DELETE, &publication_path(identity, Some("lease"))?, held)
            .await
            .map(drop)
    }

    async fn put(
        &self,
        identity: &Identity,
        envelope: Bytes,
        lease: Option<&str>,
    ) -> Result<Published, Error> {
        let allowance = Duration::from_secs((envelope.len() / SLOWEST_BYTES_A_SECOND) as u64);
        let may_compress = self.settings.compress.unwrap_or(!is_loopback(&self.connection.base));
        let compressed = if may_compress { compress(envelope.clone()).await } else { None };
        let body = compressed.as_ref().unwrap_or(&envelope);
        let upload = |request: RequestBuilder| {
            let request = if compressed.is_some() {
                request.header(CONTENT_ENCODING, "zstd")
            } else {
                request
            };
            request
                .query(&[("lease", lease)])
                .timeout(self.connection.timeout.saturating_add(allowance))
                .header(CONTENT_TYPE, ARROW_STREAM)
                .header(CONTENT_LENGTH, body.len())
                .body(self.reporting(body.clone()))
        };
        let reply = self.send(Method::PUT, identity, None, upload).await?;
        published(&reply)
    }

    fn reporting(&self, body: Bytes) -> Body {
        let report = self.progress.clone();
        let chunks = (0..body.len()).step_by(UPLOAD_CHUNK).map(move |start| {
            let end = body.len().min(start + UPLOAD_CHUNK);
            report(Progress { done: end as u64, total: Some(body.len() as u64) });
            Ok::<_, Infallible>(body.slice(start..end))
        });
        Body::wrap_stream(futures::stream::iter(chunks))
    }
}

pub(crate) fn published(reply: &Reply) -> Result<Published, Error> {
    let mut published: Published = reply.json()?;
    published.created = reply.status == StatusCode::CREATED;
    Ok(published)
}

fn lease_outcome(reply: &Reply) -> Result<LeaseOutcome, Error> {
    match reply.status {
        StatusCode::CREATED => reply.json().map(LeaseOutcome::Granted),
        StatusCode::ACCEPTED => {
            Ok(LeaseOutcome::Busy(retry_after(&reply.headers).unwrap_or(Duration::from_secs(1))))
        }
        _ => reply.json().map(LeaseOutcome::Published),
    }
}

/// Compresses the envelope into one zstd frame. Returns `None` if the envelope is small, or if
/// compression fails or saves less than a tenth.
async fn compress(envelope: Bytes) -> Option<Bytes> {
    if envelope.len() < SMALL_BODY {
        return None;
    }
    let worthwhile = envelope.len() / 10 * 9;
    let frame = blocking(move || zstd::bulk::compress(&envelope, ZSTD_LEVEL)).await.ok()?;
    (frame.len() <= worthwhile).then(|| frame.into())
}
