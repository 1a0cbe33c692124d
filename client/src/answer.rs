//! Answers a worker's `catalog_contents` call: look up, lease, build and publish.
//!
//! The caller is authenticated before anything is looked up, contents are never published under an
//! identity that changed while they were built, and no lease outlives the call that took it.

use std::time::Duration;

use bytes::Bytes;
use chrono::Utc;
use pubgate_catalog::{Header, reply};
use pubgate_openapi::{Descriptor, Identity, Lease};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};

use crate::error::printable;
use crate::fetch::blocking;
use crate::{Client, Error, ErrorKind, LeaseOutcome};

const LEASE_WAIT: Duration = Duration::from_secs(20);
const RELEASE_WAIT: Duration = Duration::from_secs(2);
/// The format's size limit. A larger envelope cannot be checked, so it is sent inline unchecked.
const LARGEST_CHECKABLE: usize = 128 << 20;

/// What [`Client::answer`] does when it cannot publish.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnFailure {
    /// Fails the call.
    #[default]
    Reject,
    /// Sends the envelope inline if the gateway is unavailable or refuses it as too large. An
    /// invalid catalog or a refused token still fails the call.
    Inline,
}

/// What a worker replies to `catalog_contents`.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Answer {
    /// The caller should follow this descriptor's URL.
    Pointer(Box<Descriptor>),
    /// The caller's copy is current.
    NotModified {
        /// The current catalog version.
        catalog_version: i64,
        /// The etag that the caller sent.
        etag: String,
    },
    /// The envelope itself, under [`OnFailure::Inline`].
    Inline(Bytes),
}

impl Answer {
    /// The body of the RPC reply, as Arrow IPC.
    pub fn into_reply(self) -> Bytes {
        match self {
            Self::Pointer(descriptor) => reply::pointer(&descriptor.url, &descriptor.sha256).into(),
            Self::NotModified { catalog_version, etag } => {
                reply::not_modified(catalog_version, &etag).into()
            }
            Self::Inline(envelope) => envelope,
        }
    }

    fn not_modified(
        catalog_version: i64,
        etag: Option<&str>,
        if_none_match: Option<&str>,
    ) -> Option<Self> {
        let etag = etag.filter(|_| etag == if_none_match)?.to_owned();
        Some(Self::NotModified { catalog_version, etag })
    }

    fn pointing_at(descriptor: Descriptor, if_none_match: Option<&str>) -> Self {
        Self::not_modified(descriptor.catalog_version, descriptor.etag.as_deref(), if_none_match)
            .unwrap_or_else(|| Self::Pointer(Box::new(descriptor)))
    }
}

impl std::fmt::Debug for Answer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Pointer(descriptor) => f.debug_tuple("Pointer").field(descriptor).finish(),
            Self::NotModified { etag, .. } => {
                f.debug_struct("NotModified").field("etag", etag).finish_non_exhaustive()
            }
            Self::Inline(envelope) => write!(f, "Inline({} bytes)", envelope.len()),
        }
    }
}

enum NextStep {
    Published(Box<Descriptor>),
    Build(HeldLease),
}

impl Client {
    /// Answers one `catalog_contents` call, building and publishing the catalog if nobody has.
    ///
    /// - `identify` authenticates the attachment and returns the identity of its catalog. It runs
    ///   first on every call, and again after any build or wait; if it then returns another
    ///   identity, the call fails with [`ErrorKind::Conflict`].
    /// - `build` makes the uncompressed envelope. It runs at most once, while this call holds the
    ///   lease (or for an inline answer). Another task renews the lease meanwhile, so a long
    ///   computation belongs in `spawn_blocking`.
    /// - `if_none_match` is the caller's etag.
    ///
    /// The callbacks' errors come back as they are. The [crate's first example](crate) shows a
    /// call.
    pub async fn answer<E, I, B, Envelope>(
        &self,
        identify: impl Fn() -> I,
        build: impl FnOnce(Identity) -> B,
        if_none_match: Option<&str>,
    ) -> Result<Answer, E>
    where
        I: Future<Output = Result<Identity, E>>,
        B: Future<Output = Result<Envelope, E>>,
        Envelope: Into<Bytes>,
        E: From<Error>,
    {
        let identity = identify().await?;
        identity.validate().map_err(Error::from)?;
        let next_step = match self.descriptor(&identity).await {
            Ok(Some(descriptor)) => return Ok(Answer::pointing_at(descriptor, if_none_match)),
            Ok(None) => self.wait_for_lease(&identity).await,
            Err(error) => Err(error),
        };
        let require_same_identity = || async {
            let now = identify().await?;
            if now == identity {
                return Ok(());
            }
            let message =
                format!("the catalog moved from {identity} to {now} during the call; ask again");
            Err(E::from(Error::new(ErrorKind::Conflict, message)))
        };
        let built = || async {
            let envelope: Bytes = build(identity.clone()).await?.into();
            require_same_identity().await.map(|()| envelope)
        };
        let answer = match next_step {
            Ok(NextStep::Published(descriptor)) => Answer::pointing_at(*descriptor, if_none_match),
            Ok(NextStep::Build(held)) => {
                let envelope = match built().await {
                    Ok(envelope) => envelope,
                    Err(error) => return held.release_then(Err(error)).await,
                };
                match self.publish_held(&identity, envelope.clone(), held).await {
                    Ok(descriptor) => Answer::pointing_at(descriptor, if_none_match),
                    Err(error) => {
                        self.allow_inline_after(error)?;
                        inline(&identity, envelope, if_none_match).await?
                    }
                }
            }
            Err(error) => {
                self.allow_inline_after(error)?;
                return Ok(inline(&identity, built().await?, if_none_match).await?);
            }
        };
        require_same_identity().await.map(|()| answer)
    }

    async fn wait_for_lease(&self, identity: &Identity) -> Result<NextStep, Error> {
        let started = Instant::now();
        let left = || self.settings.build_wait.saturating_sub(started.elapsed());
        loop {
            match self.lease(identity, left().min(LEASE_WAIT)).await? {
                LeaseOutcome::Published(descriptor) => return Ok(NextStep::Published(descriptor)),
                LeaseOutcome::Granted(lease) => {
                    return Ok(NextStep::Build(HeldLease::start_renewing(self, identity, lease)));
                }
                LeaseOutcome::Busy(pause) if pause < left() => sleep(pause).await,
                LeaseOutcome::Busy(_) => {
                    let message = format!("another worker is still building {identity}");
                    return Err(Error::new(ErrorKind::Unavailable, message));
                }
            }
        }
    }

    async fn publish_held(
        &self,
        identity: &Identity,
        envelope: Bytes,
        held: HeldLease,
    ) -> Result<Descriptor, Error> {
        let published = match self.publish_leased(identity, envelope, &held.lease).await {
            Ok(published) => published,
            Err(error) => return held.release_then(Err(error)).await,
        };
        held.renewer.abort();
        if published.diverged {
            tracing::warn!(%identity, "another worker published other contents under it");
        }
        for warning in &published.warnings {
            tracing::warn!(%identity, rule = warning.rule, "{}", printable(&warning.message));
        }
        Ok(published.descriptor)
    }

    /// Returns `error` unless the settings allow an inline answer after this kind of failure.
    fn allow_inline_after(&self, error: Error) -> Result<(), Error> {
        let may_inline = matches!(error.kind(), ErrorKind::Unavailable | ErrorKind::TooLarge);
        if !may_inline || self.settings.on_failure != OnFailure::Inline {
            return Err(error);
        }
        tracing::warn!(%error, "answering inline");
        Ok(())
    }
}

/// Answers with the envelope itself. No gateway has checked it, so the same rules are applied here.
async fn inline(
    identity: &Identity,
    envelope: Bytes,
    if_none_match: Option<&str>,
) -> Result<Answer, Error> {
    let (wire, contents) = (identity.validate()?, envelope.clone());
    if contents.len() <= LARGEST_CHECKABLE {
        blocking(move || pubgate_catalog::check(&contents, wire).map(drop).map_err(Error::from))
            .await?;
    }
    let Header { catalog_version, etag, .. } = Header::read(&envelope)?;
    if catalog_version != identity.version {
        let message = format!(
            "the envelope has version {catalog_version}, and its identity {}",
            identity.version
        );
        return Err(Error::new(ErrorKind::InvalidCatalog, message));
    }
    let not_modified = Answer::not_modified(catalog_version, etag.as_deref(), if_none_match);
    Ok(not_modified.unwrap_or(Answer::Inline(envelope)))
}

/// A lease that a background task keeps renewing. Dropping this value releases the lease.
struct HeldLease {
    lease: Lease,
    in_use: oneshot::Sender<()>,
    renewer: JoinHandle<()>,
}

impl HeldLease {
    fn start_renewing(client: &Client, identity: &Identity, lease: Lease) -> Self {
        let (in_use, dropped) = oneshot::channel();
        let (client, identity, mut current) = (client.clone(), identity.clone(), lease.clone());
        let renewer = tokio::spawn(async move {
            let held = tokio::select! {
                _ = dropped => true,
                () = renew_until_lost(&client, &identity, &mut current) => false,
            };
            if held && let Err(error) = client.release(&identity, &current).await {
                tracing::debug!(%error, "could not release the lease; it will expire");
            }
        });
        Self { lease, in_use, renewer }
    }

    /// Releases the lease and returns `outcome`. It waits briefly for the release, so that other
    /// workers are not delayed if the program then exits.
    async fn release_then<T>(self, outcome: T) -> T {
        drop(self.in_use);
        let _ = timeout(RELEASE_WAIT, self.renewer).await;
        outcome
    }
}

/// Renews `lease` until the gateway no longer grants it. Losing the lease does not stop the build:
/// the lease only saves work, and the conditional commit keeps racing builders safe.
async fn renew_until_lost(client: &Client, identity: &Identity, lease: &mut Lease) {
    loop {
        // The pause is clamped so that renewals are neither late nor too frequent when our clock
        // disagrees with the gateway's.
        let remaining = (lease.expires_at - Utc::now()).to_std().unwrap_or_default();
        sleep((remaining / 3).clamp(Duration::from_secs(2), Duration::from_secs(10))).await;
        match client.renew(identity, lease).await {
            Ok(LeaseOutcome::Granted(renewed)) => *lease = renewed,
            Ok(_) => return,
            Err(error) => tracing::debug!(%error, "could not renew the lease"),
        }
    }
}
