//! A running gateway: its listeners, its startup and its shutdown.
//!
//! Nothing is served from a store that failed its probe, a replica is ready only after startup
//! warming, and a shutdown lets the publications under way finish.

mod endpoint;
mod probe;
mod replica;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Context, anyhow};
use axum::Router;
use axum::http::{HeaderValue, header::CONNECTION};
use axum::response::Response;
use futures::future::{BoxFuture, FutureExt, Shared};
use pubgate_openapi::Identity;
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use url::Url;

pub use self::replica::{Dependencies, Replica};
use crate::config::Config;
use crate::http;
use crate::listen::{Listener, within_file_limit};
use crate::maintenance::{self, Warmed};

/// A gateway that serves until it is shut down or dropped.
pub struct Gateway {
    replica: Replica,
    public_url: Url,
    internal_url: Url,
    warmed: Shared<BoxFuture<'static, Result<Vec<Warmed>, Arc<anyhow::Error>>>>,
    listeners: JoinSet<()>,
    /// The read-back listener. It stays open during a shutdown, for the publications under way.
    _read_back: JoinSet<()>,
    /// `leaving` is cancelled when a shutdown begins, and `closing` after `server.shutdown_delay`.
    leaving: CancellationToken,
    closing: CancellationToken,
    delay: Duration,
    grace: Duration,
}

impl Gateway {
    /// Probes the store, starts both listeners and begins startup warming.
    pub async fn start(config: Config) -> anyhow::Result<Self> {
        Self::start_in(Dependencies::real(&config)?, config).await
    }

    /// Checks everything that [`Self::start`] would, and serves nothing. Returns the store's warnings.
    pub async fn check(config: &Config) -> anyhow::Result<Vec<String>> {
        for tls in [&config.server.tls, &config.server.internal_tls].into_iter().flatten() {
            crate::listen::Certificate::load(tls)?;
        }
        maintenance::check_warm_files(config).await?;
        let dependencies = Dependencies::real(config)?;
        let repository = dependencies.repository(dependencies.backend.clone());
        let warnings = probe::probe(&repository, config, &dependencies).await?;
        crate::auth::RevokedTokens::check_record(&repository)
            .await
            .context(replica::UNREADABLE_REVOCATIONS)?;
        Ok(warnings)
    }

    #[doc(hidden)]
    pub async fn start_in(dependencies: Dependencies, config: Config) -> anyhow::Result<Self> {
        let server = &config.server;
        let bind = |address, tls: &Option<_>, setting: &str, share_of_files| {
            let listener = Listener::bind(address, tls.as_ref());
            let listener = listener.with_context(|| format!("check `server.{setting}`"))?;
            let limit = within_file_limit(server.max_connections, share_of_files);
            anyhow::Ok(listener.with_idle_timeout(server.idle_timeout).with_max_connections(limit))
        };
        let public = bind(server.listen, &server.tls, "listen", 0.6)?;
        let internal = bind(server.internal_listen, &server.internal_tls, "internal_listen", 0.1)?;
        // Read-back has its own listener, because the public one's certificate does not name the
        // loopback address, and because the public one closes first in a shutdown.
        let read_back = (config.store.is_served_by_gateway())
            .then(|| Listener::bind(SocketAddr::from((Ipv4Addr::LOCALHOST, 0)), None))
            .transpose()?;

        let (public_url, internal_url) = (public.url(), internal.url());
        let base = config.urls.base.as_ref().unwrap_or(&public_url);
        let connect_to = read_back.as_ref().map(Listener::url);
        let replica = Replica::start(dependencies, &config, base, connect_to).await?;

        let (leaving, closing) = (CancellationToken::new(), CancellationToken::new());
        let delay = server.shutdown_delay;
        let routes =
            |routes| if delay.is_zero() { routes } else { closing_after(&leaving, routes) };
        let mut listeners = JoinSet::new();
        listeners.spawn(public.serve(routes(replica.public()), closing.clone()));
        listeners.spawn(internal.serve(routes(replica.internal()), closing.clone()));
        let mut own = JoinSet::new();
        if let Some(listener) = read_back {
            let objects = http::objects_only(&replica.app, base.path());
            own.spawn(listener.serve(objects, CancellationToken::new()));
        }

        let (done, warmed) = oneshot::channel();
        let grace = server.shutdown_grace;
        let (app, left) = (replica.app.clone(), leaving.clone());
        replica.app.runtime.in_background(async move {
            app.maintenance.watch_clock().await;
            let warmed = app.maintenance.start_warming(Arc::new(config)).await;
            app.ready.store(warmed.is_ok() && !left.is_cancelled(), Ordering::Relaxed);
            done.send(warmed).ok();
        });
        let warmed = warmed.map(|warmed| {
            warmed.unwrap_or_else(|_| Err(anyhow!("it stopped while warming"))).map_err(Arc::new)
        });
        Ok(Self {
            replica,
            public_url,
            internal_url,
            warmed: warmed.boxed().shared(),
            listeners,
            _read_back: own,
            leaving,
            closing,
            delay,
            grace,
        })
    }

    /// Where this machine reaches the public listener.
    pub fn public_url(&self) -> &Url {
        &self.public_url
    }

    /// Where this machine reaches the internal listener.
    pub fn internal_url(&self) -> &Url {
        &self.internal_url
    }

    /// Waits for startup warming, and returns the identities of the files and sources warmed.
    ///
    /// Fails if a `[[warm]]` file cannot be published. A worker or a store that is down does not
    /// delay readiness: its entries are retried in the background.
    pub async fn ready(&self) -> anyhow::Result<Vec<Identity>> {
        let published = self.warmed().await?.into_iter().filter(Warmed::is_published);
        Ok(published.map(|warmed| warmed.identity).collect())
    }

    /// As [`Self::ready`], with the outcome of each deployment.
    pub(crate) async fn warmed(&self) -> anyhow::Result<Vec<Warmed>> {
        self.warmed.clone().await.map_err(|cause| anyhow!("{cause:#}"))
    }

    /// Fails `/readyz` but goes on serving for `server.shutdown_delay`. Then stops accepting
    /// connections, and waits up to `server.shutdown_grace` for the work under way.
    pub async fn shutdown(mut self) {
        let app = &self.replica.app;
        self.leaving.cancel();
        // Skip the delay if the replica was never ready, because no load balancer sends it
        // requests.
        if app.ready.swap(false, Ordering::Relaxed) && !self.delay.is_zero() {
            tokio::time::sleep(self.delay).await;
        }
        app.runtime.stop();
        self.closing.cancel();
        let drain = async {
            while self.listeners.join_next().await.is_some() {}
            app.runtime.finish().await;
        };
        if tokio::time::timeout(self.grace, drain).await.is_err() {
            tracing::warn!("work was still under way after `server.shutdown_grace`");
        }
    }
}

/// Adds `Connection: close` to every reply once `leaving` is cancelled. Callers then move to other
/// replicas between requests, instead of sending a request on a connection just as it is closed.
fn closing_after(leaving: &CancellationToken, routes: Router) -> Router {
    let leaving = leaving.clone();
    routes.layer(tower::util::MapResponseLayer::new(move |mut response: Response| {
        if leaving.is_cancelled() {
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        response
    }))
}
