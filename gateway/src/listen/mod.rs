//! Accepts HTTP/1.1 connections, with or without TLS. A peer that sends nothing, or endless
//! headers, can consume only a bounded amount of time and memory. A reply reaches its caller even
//! when the request's body was left unread. Once told to stop, a listener accepts no more
//! connections and lets every request under way finish.

mod open;
#[cfg(test)]
mod tests;
mod tls;

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use url::Url;

pub(crate) use self::open::within_file_limit;
use self::open::{Activity, OpenConnections};
pub(crate) use self::tls::Certificate;
use crate::config::{Tls, local_url};

const BACKLOG: u32 = 4096;
const MAX_HEADER_BYTES: usize = 64 << 10;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
const LINGER_QUIET: Duration = Duration::from_millis(250);
const LINGER_LONGEST: Duration = Duration::from_secs(10);

pub(crate) struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    certificate: Option<Certificate>,
    idle_timeout: Duration,
    max_connections: usize,
}

impl Listener {
    /// Binds the socket. Connections then queue until [`Self::serve`]. Needs a tokio runtime.
    pub(crate) fn bind(address: SocketAddr, tls: Option<&Tls>) -> anyhow::Result<Self> {
        let certificate = tls.map(Certificate::load).transpose()?;
        let listen = || {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            socket.set_reuseaddr(cfg!(unix))?;
            socket.set_keepalive(true)?;
            socket.bind(address)?;
            socket.listen(BACKLOG)
        };
        let socket = listen().with_context(|| format!("cannot listen on {address}"))?;
        let address = socket.local_addr()?;
        Ok(Self {
            socket,
            address,
            certificate,
            idle_timeout: Duration::from_secs(30),
            max_connections: usize::MAX,
        })
    }

    /// Sets how long a connection may take to send its next request's headers. On Linux, this also
    /// limits how long the peer may leave a reply unread.
    pub(crate) fn with_idle_timeout(self, idle_timeout: Duration) -> Self {
        Self { idle_timeout, ..self }
    }

    pub(crate) fn with_max_connections(self, max_connections: usize) -> Self {
        Self { max_connections, ..self }
    }

    pub(crate) fn local_addr(&self) -> SocketAddr {
        self.address
    }

    /// The URL at which a program on this machine reaches the listener.
    pub(crate) fn url(&self) -> Url {
        local_url(self.local_addr(), self.certificate.is_some())
    }

    /// Serves until `stop`, and then until the requests under way are answered. Dropping the future
    /// aborts those requests.
    pub(crate) async fn serve(self, router: Router, stop: CancellationToken) {
        let Self { socket, certificate, idle_timeout, max_connections, .. } = self;
        let acceptor = certificate.as_ref().map(Certificate::acceptor);
        let _reloading =
            certificate.map(|it| AbortOnDropHandle::new(tokio::spawn(it.keep_current())));
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new())
            .header_read_timeout(idle_timeout)
            .max_header_size(MAX_HEADER_BYTES);
        let mut connections = OpenConnections::new(max_connections);
        loop {
            let has_room = connections.has_room();
            tokio::select! {
                () = stop.cancelled() => break,
                Some(()) = connections.one_ended() => {}
                accepted = socket.accept(), if has_room => match accepted {
                    Ok((stream, _)) => {
                        tune(&stream, idle_timeout);
                        let activity = Activity::new(stop.child_token());
                        let connection = Connection { http: http.clone(), router: router.clone(), activity: activity.clone() };
                        connections.add(activity, connection.run(stream, acceptor.as_ref().map(|latest| latest.borrow().clone())));
                    }
                    Err(cause) if cause.kind() == io::ErrorKind::ConnectionAborted => {}
                    Err(cause) => {
                        tracing::warn!("cannot accept a connection: {cause}");
                        tokio::time::sleep(ACCEPT_PAUSE).await;
                    }
                },
            }
        }
        drop(socket);
        while connections.one_ended().await.is_some() {}
    }
}

#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
fn tune(stream: &TcpStream, idle_timeout: Duration) {
    let _ = stream.set_nodelay(true);
    // Drops a peer that has stopped reading its reply.
    #[cfg(target_os = "linux")]
    let _ = socket2::SockRef::from(stream).set_tcp_user_timeout(Some(idle_timeout));
}

struct Connection {
    http: http1::Builder,
    router: Router,
    activity: Arc<Activity>,
}

impl Connection {
    async fn run(self, mut stream: TcpStream, tls: Option<TlsAcceptor>) {
        let activity = self.activity.clone();
        match tls {
            None => self.serve(&mut stream).await,
            Some(tls) => {
                let handshake = timeout(HANDSHAKE_TIMEOUT, tls.accept(&mut stream));
                match self.activity.close.run_until_cancelled(Box::pin(handshake)).await {
                    Some(Ok(Ok(secured))) => Box::pin(self.serve(secured)).await,
                    Some(Ok(Err(cause))) => tracing::debug!("a TLS handshake failed: {cause}"),
                    Some(Err(_)) | None => return,
                }
            }
        }
        if activity.has_had_request() || !activity.close.is_cancelled() {
            let _ = timeout(LINGER_LONGEST, linger(stream)).await;
        }
    }

    async fn serve(self, stream: impl AsyncRead + AsyncWrite + Unpin) {
        let (routes, activity) = (TowerToHyperService::new(self.router), self.activity.clone());
        let service = service_fn(move |request: hyper::Request<hyper::body::Incoming>| {
            activity.note_request();
            routes.call(request)
        });
        let mut connection = pin!(self.http.serve_connection(TokioIo::new(stream), service));
        let ended = tokio::select! {
            biased;
            ended = connection.as_mut() => ended,
            () = self.activity.close.cancelled() => {
                if !self.activity.has_had_request() {
                    return;
                }
                connection.as_mut().graceful_shutdown();
                connection.await
            }
        };
        if let Err(cause) = ended {
            tracing::trace!("a connection ended: {cause}");
        }
    }
}

/// Discards what the peer is still sending. Closing a socket with unread bytes resets the
/// connection, and a caller whose upload was refused would then see the reset instead of the reply.
async fn linger(mut stream: TcpStream) {
    let mut discarded = vec![0; 16 << 10];
    while let Ok(Ok(1..)) = timeout(LINGER_QUIET, stream.read(&mut discarded)).await {}
}
