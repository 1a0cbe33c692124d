//! An HTTP/1.1 proxy on loopback that injects faults into the chosen exchanges. It forwards `Host`
//! unchanged.
//!
//! Requests and replies are buffered whole, and a request's body needs a `Content-Length`.

use std::{
    collections::HashMap,
    future::pending,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Context;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    task::{JoinHandle, JoinSet},
};
use url::Url;

use super::Gate;

/// A request as it came to the proxy.
#[derive(Clone, Debug)]
pub struct Seen {
    /// Its method.
    pub method: Method,
    /// Its path and query.
    pub target: String,
    /// Its headers.
    pub headers: HeaderMap,
}

impl Seen {
    /// Whether it is a PUT.
    pub fn is_put(&self) -> bool {
        self.method == Method::PUT
    }

    /// Whether it is a GET.
    pub fn is_get(&self) -> bool {
        self.method == Method::GET
    }

    /// Whether it writes a record, as opposed to an object.
    pub fn is_record_put(&self) -> bool {
        self.is_put() && !self.headers.contains_key(header::CONTENT_ENCODING)
    }
}

/// What the client gets in place of the server's reply.
#[derive(Clone, Copy, Debug)]
pub enum Ending {
    /// The connection is closed cleanly.
    Close,
    /// The connection is reset.
    Reset,
    /// No reply ever comes.
    Silence,
    /// A store's error, with this status and code.
    Error(u16, &'static str),
    /// A web server's page, with this status.
    Html(u16),
}

/// A fault to inject into an exchange. If several match one exchange, all of them apply.
#[derive(Clone, Debug)]
pub enum Mischief {
    /// The request is not forwarded.
    Refuse(Ending),
    /// The request is forwarded, and its reply is lost.
    LoseReply(Ending),
    /// The client gets the ending at once, and the request is forwarded when the gate opens.
    LandLate(Ending, Gate),
    /// The request is forwarded when the gate opens, even if its client has left.
    Hold(Gate),
    /// The request is forwarded after this long.
    Delay(Duration),
    /// The request is forwarded without this header.
    StripRequestHeader(&'static str),
    /// The reply has this header replaced, or removed.
    SetReplyHeader(&'static str, Option<&'static str>),
    /// The reply's ETag becomes `W/"…"`.
    WeakEtag,
    /// The reply's ETag loses its quotes.
    UnquotedEtag,
    /// The reply stops halfway through its body.
    CutBody(Ending),
}

type Rule = Box<dyn FnMut(&Seen) -> Option<Mischief> + Send>;

/// The proxy, which stops when dropped.
pub struct FaultProxy {
    url: Url,
    shared: Arc<Shared>,
    task: JoinHandle<()>,
}

struct Shared {
    upstream: String,
    client: reqwest::Client,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    rules: Vec<Rule>,
    outage: bool,
    requests: Vec<Seen>,
    connections: usize,
    /// When each existing key was last written. It is `Some` only while R2 is imitated.
    r2_writes: Option<HashMap<String, Instant>>,
}

struct Reply {
    status: StatusCode,
    headers: HeaderMap,
    body: Bytes,
}

impl FaultProxy {
    /// Starts forwarding to the origin of `upstream`.
    pub async fn start(upstream: &Url) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
        let client = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .pool_max_idle_per_host(0)
            .redirect(reqwest::redirect::Policy::none());
        let shared = Arc::new(Shared {
            upstream: upstream.origin().ascii_serialization(),
            client: client.build().unwrap(),
            state: Mutex::default(),
        });
        let serving = shared.clone();
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((socket, _)) = listener.accept().await {
                while connections.try_join_next().is_some() {}
                serving.state.lock().connections += 1;
                connections.spawn(serving.clone().serve(socket));
            }
        });
        Self { url, shared, task }
    }

    /// Where it listens.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// Applies `mischief` to every exchange that matches.
    pub fn always(&self, matches: impl Fn(&Seen) -> bool + Send + 'static, mischief: Mischief) {
        self.times(usize::MAX, matches, mischief);
    }

    /// Applies `mischief` to the next exchange that matches.
    pub fn once(&self, matches: impl Fn(&Seen) -> bool + Send + 'static, mischief: Mischief) {
        self.times(1, matches, mischief);
    }

    /// Applies `mischief` to the next `count` exchanges that match.
    pub fn times(
        &self,
        count: usize,
        matches: impl Fn(&Seen) -> bool + Send + 'static,
        mischief: Mischief,
    ) {
        let mut left = 0..count;
        let rule =
            move |seen: &Seen| (matches(seen) && left.next().is_some()).then(|| mischief.clone());
        self.shared.state.lock().rules.push(Box::new(rule));
    }

    /// While on, every request has its connection reset.
    pub fn set_outage(&self, on: bool) {
        self.shared.state.lock().outage = on;
    }

    /// Drops every rule and ends an outage.
    pub fn heal(&self) {
        let mut state = self.shared.state.lock();
        state.rules.clear();
        state.outage = false;
    }

    /// Makes an empty S3 bucket behave as R2 documents: 429 above one write a second to a key, and
    /// 412 for an `If-Match` that is weak, unquoted or aimed at a missing key.
    pub fn imitate_r2(&self) {
        self.shared.state.lock().r2_writes = Some(HashMap::new());
    }

    /// The requests so far, which are then forgotten.
    pub fn take_requests(&self) -> Vec<Seen> {
        std::mem::take(&mut self.shared.state.lock().requests)
    }

    /// How many connections it has accepted.
    pub fn connections(&self) -> usize {
        self.shared.state.lock().connections
    }
}

impl Drop for FaultProxy {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Shared {
    async fn serve(self: Arc<Self>, socket: TcpStream) -> anyhow::Result<()> {
        socket.set_nodelay(true)?;
        let mut socket = BufReader::new(socket);
        loop {
            let (seen, body) = read_request(&mut socket).await?;
            let mischief = self.choose(&seen);
            let (bytes, ending) = match self.clone().exchange(seen, body, &mischief).await {
                Ok(reply) => reply.with_faults(&mischief),
                Err(Ending::Error(status, code)) => {
                    let body = format!("<Error><Code>{code}</Code></Error>");
                    Reply::own(status, "application/xml", body).with_faults(&[])
                }
                Err(Ending::Html(status)) => {
                    let body = format!("<html><body><h1>{status}</h1></body></html>");
                    Reply::own(status, "text/html", body).with_faults(&[])
                }
                Err(ending) => (Vec::new(), Some(ending)),
            };
            socket.write_all(&bytes).await?;
            match ending {
                None => {}
                Some(Ending::Silence) => return pending().await,
                Some(Ending::Reset) => return Ok(socket.get_ref().set_zero_linger()?),
                Some(_) => return Ok(()),
            }
        }
    }

    fn choose(&self, seen: &Seen) -> Vec<Mischief> {
        let mut state = self.state.lock();
        state.requests.push(seen.clone());
        if state.outage {
            return vec![Mischief::Refuse(Ending::Reset)];
        }
        state.rules.iter_mut().filter_map(|rule| rule(seen)).collect()
    }

    async fn exchange(
        self: Arc<Self>,
        mut seen: Seen,
        body: Bytes,
        mischief: &[Mischief],
    ) -> Result<Reply, Ending> {
        let (mut held, mut loss) = (None, None);
        for mischief in mischief {
            match mischief.clone() {
                Mischief::Refuse(ending) => return Err(ending),
                Mischief::LandLate(ending, gate) => {
                    tokio::spawn(async move { gate.pass(self.forward(seen, body)).await });
                    return Err(ending);
                }
                Mischief::LoseReply(ending) => loss = Some(ending),
                Mischief::Hold(gate) => held = Some(gate),
                Mischief::Delay(delay) => tokio::time::sleep(delay).await,
                Mischief::StripRequestHeader(name) => drop(seen.headers.remove(name)),
                _ => {}
            }
        }
        let reply = match held {
            Some(gate) => gate.pass(self.forward(seen, body)).await,
            None => self.forward(seen, body).await,
        };
        loss.map_or(reply, Err)
    }

    async fn forward(&self, seen: Seen, body: Bytes) -> Result<Reply, Ending> {
        self.check_as_r2(&seen)?;
        let request =
            self.client.request(seen.method.clone(), format!("{}{}", self.upstream, seen.target));
        let bad_gateway = |_| Ending::Html(502);
        let reply = request.headers(seen.headers).body(body).send().await.map_err(bad_gateway)?;
        let (status, mut headers) = (reply.status(), reply.headers().clone());
        let body = reply.bytes().await.map_err(bad_gateway)?;
        headers.remove(header::CONNECTION);
        headers.remove(header::TRANSFER_ENCODING);
        headers.entry(header::CONTENT_LENGTH).or_insert(body.len().into());
        if let Some(writes) = self.state.lock().r2_writes.as_mut().filter(|_| status.is_success()) {
            match seen.method {
                Method::PUT => writes.insert(seen.target, Instant::now()),
                Method::DELETE => writes.remove(&seen.target),
                _ => None,
            };
        }
        Ok(Reply { status, headers, body })
    }

    fn check_as_r2(&self, seen: &Seen) -> Result<(), Ending> {
        let state = self.state.lock();
        let Some(writes) = state.r2_writes.as_ref().filter(|_| seen.is_put()) else {
            return Ok(());
        };
        let written = writes.get(&seen.target);
        if written.is_some_and(|at| at.elapsed() < Duration::from_secs(1)) {
            return Err(Ending::Error(429, "TooManyRequests"));
        }
        match seen.headers.get(header::IF_MATCH) {
            Some(etag) if written.is_none() || !etag.as_bytes().starts_with(b"\"") => {
                Err(Ending::Error(412, "PreconditionFailed"))
            }
            _ => Ok(()),
        }
    }
}

impl Reply {
    fn own(status: u16, content_type: &'static str, body: String) -> Self {
        let headers = HeaderMap::from_iter([
            (header::CONTENT_TYPE, HeaderValue::from_static(content_type)),
            (header::CONTENT_LENGTH, body.len().into()),
        ]);
        Self { status: StatusCode::from_u16(status).unwrap(), headers, body: body.into() }
    }

    /// The bytes to send after applying the faults, and how to end the connection if a fault ends
    /// it.
    fn with_faults(mut self, mischief: &[Mischief]) -> (Vec<u8>, Option<Ending>) {
        let mut ending = None;
        for mischief in mischief {
            let etag = self.headers.get(header::ETAG).and_then(|etag| etag.to_str().ok());
            let (name, value) = match *mischief {
                Mischief::SetReplyHeader(name, value) => (name, value.map(str::to_owned)),
                Mischief::WeakEtag => ("etag", etag.map(|etag| format!("W/{etag}"))),
                Mischief::UnquotedEtag => ("etag", etag.map(|etag| etag.replace('"', ""))),
                Mischief::CutBody(cut) => {
                    self.body.truncate(self.body.len() / 2);
                    ending = Some(cut);
                    continue;
                }
                _ => continue,
            };
            match value {
                Some(value) => self.headers.insert(name, value.parse().unwrap()),
                None => self.headers.remove(name),
            };
        }
        let mut bytes = format!("HTTP/1.1 {}\r\n", self.status).into_bytes();
        for (name, value) in &self.headers {
            bytes.extend([name.as_ref(), &b": "[..], value.as_bytes(), b"\r\n"].concat());
        }
        bytes.extend_from_slice(b"\r\n");
        bytes.extend_from_slice(&self.body);
        let ends_by_close = !self.headers.contains_key(header::CONTENT_LENGTH);
        (bytes, ending.or(ends_by_close.then_some(Ending::Close)))
    }
}

async fn read_request(socket: &mut BufReader<TcpStream>) -> anyhow::Result<(Seen, Bytes)> {
    let mut lines = (&mut *socket).lines();
    let first = lines.next_line().await?.context("the client left")?;
    let mut words = first.split(' ');
    let method = words.next().context("no method")?.parse()?;
    let target = words.next().context("no target")?.to_owned();
    let mut headers = HeaderMap::new();
    while let Some((name, value)) = lines.next_line().await?.unwrap_or_default().split_once(':') {
        headers.append(name.parse::<HeaderName>()?, value.trim().parse()?);
    }
    let length = headers.get(header::CONTENT_LENGTH).map(HeaderValue::to_str).transpose()?;
    let mut body = vec![0; length.unwrap_or("0").parse()?];
    socket.read_exact(&mut body).await?;
    Ok((Seen { method, target, headers }, body.into()))
}
