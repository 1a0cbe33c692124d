//! A VGI worker on loopback whose every habit a test can change.
//!
//! Its catalog has one view, named after the user, the catalog and the edition. Its handles count up
//! from zero, so after a restart an old handle has a new meaning.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use futures::FutureExt;
use futures::future::BoxFuture;
use parking_lot::{Mutex, MutexGuard};
use pubgate_catalog::builder::{CatalogBuilder, View};
use pubgate_catalog::profiles::Capabilities;
use pubgate_catalog::rpc::server::{self as server, Call, Error, Method};
use pubgate_catalog::{Wire, reply, rpc};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;

type Handler = Arc<dyn Fn(Request) -> BoxFuture<'static, Response> + Send + Sync>;

#[derive(Default)]
pub(super) struct Habits {
    /// Each handle's user and catalog.
    pub(super) handles: Vec<(String, String)>,
    pub(super) revoked: Vec<&'static str>,
    pub(super) accepts_any_handle: bool,
    pub(super) edition: u32,
    pub(super) version: i64,
    /// What `catalog_version` answers, if that is not `version`.
    pub(super) reported: Option<i64>,
    pub(super) has_etag: bool,
    pub(super) resolved: Option<&'static str>,
    /// Bytes of incompressible text in the catalog.
    pub(super) padding: usize,
    pub(super) compresses: bool,
    pub(super) builds: usize,
    /// Each build takes a permit.
    pub(super) permits: Option<Arc<Semaphore>>,
    /// The URI and the headers of each request.
    pub(super) requests: Vec<(String, HeaderMap)>,
    handlers: BTreeMap<&'static str, Handler>,
}

pub(super) struct Worker {
    pub(super) origin: String,
    habits: Arc<Mutex<Habits>>,
    _server: AbortOnDropHandle<()>,
}

impl Worker {
    pub(super) async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let habits = Arc::<Mutex<Habits>>::default();
        let router = Router::new().fallback(answer).with_state(habits.clone());
        let server = tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
        Self { origin, habits, _server: AbortOnDropHandle::new(server) }
    }

    pub(super) fn habits(&self) -> MutexGuard<'_, Habits> {
        self.habits.lock()
    }

    pub(super) fn builds(&self) -> usize {
        self.habits().builds
    }

    /// The headers of each request whose URI ends with `ending`.
    pub(super) fn requests(&self, ending: &str) -> Vec<HeaderMap> {
        let all = self.habits().requests.clone().into_iter();
        all.filter(|(uri, _)| uri.ends_with(ending)).map(|(_, headers)| headers).collect()
    }

    /// Answers the paths that end with `ending` by `handler`.
    pub(super) fn on<F: Future<Output: IntoResponse> + Send + 'static>(
        &self,
        ending: &'static str,
        handler: impl Fn(Request) -> F + Send + Sync + 'static,
    ) {
        let handler = move |request| handler(request).map(IntoResponse::into_response).boxed();
        self.habits().handlers.insert(ending, Arc::new(handler));
    }

    /// Answers the paths that end with `ending` by this Arrow body.
    pub(super) fn reply_to(&self, ending: &'static str, body: Vec<u8>) {
        self.on(ending, move |_| std::future::ready(arrow(body.clone())));
    }

    pub(super) fn behave(&self) {
        self.habits().handlers.clear();
    }
}

pub(super) fn arrow(body: impl Into<axum::body::Body>) -> Response {
    let headers = [
        ("content-type", rpc::CONTENT_TYPE),
        ("vgi-accept-max-response-bytes-support", "true"),
        ("vgi-max-request-bytes", "4096"),
    ];
    (headers, body.into()).into_response()
}

pub(super) fn failure(error: &Error) -> Response {
    let mut response = arrow(error.encode());
    *response.status_mut() = StatusCode::from_u16(error.status()).unwrap();
    if error.status() == 200 {
        response.headers_mut().insert("x-vgi-rpc-error", "true".parse().unwrap());
    }
    response
}

/// A bearer token, a cookie or an API key names the user, up to any `#`.
fn user(headers: &HeaderMap) -> Option<String> {
    let given = [("authorization", "Bearer "), ("cookie", "user="), ("x-api-key", "")];
    given.into_iter().find_map(|(name, prefix)| {
        let credential = headers.get(name)?.to_str().ok()?.strip_prefix(prefix)?;
        Some(credential.split('#').next()?.to_owned())
    })
}

async fn answer(State(habits): State<Arc<Mutex<Habits>>>, request: Request) -> Response {
    let (path, headers) = (request.uri().path().to_owned(), request.headers().clone());
    let handler = {
        let mut habits = habits.lock();
        habits.requests.push((request.uri().to_string(), headers.clone()));
        habits
            .handlers
            .iter()
            .find(|(ending, _)| path.ends_with(**ending))
            .map(|(_, it)| it.clone())
    };
    if let Some(handler) = handler {
        return handler(request).await;
    }
    let Some(user) = user(&headers).filter(|user| !habits.lock().revoked.contains(&&**user)) else {
        return (StatusCode::UNAUTHORIZED, r#"{"detail": "who are you?"}"#).into_response();
    };
    let mut body = axum::body::to_bytes(request.into_body(), usize::MAX).await.unwrap();
    if headers.contains_key("content-encoding") {
        body = zstd::decode_all(&body[..]).unwrap().into();
    }
    let (protocol, method) = path.trim_start_matches("/base/").split_once('/').unwrap_or_default();
    let mut response = match call(&habits, &user, protocol, method, &body).await {
        Ok(body) if habits.lock().compresses => {
            ([("content-encoding", "zstd")], arrow(zstd::encode_all(&body[..], 1).unwrap()))
                .into_response()
        }
        Ok(body) => arrow(body),
        Err(error) => failure(&error),
    };
    response.headers_mut().insert("set-cookie", format!("{method}={user}").parse().unwrap());
    response.headers_mut().extend(
        headers
            .get("vgi-session")
            .map(|it| ("vgi-session".parse::<axum::http::HeaderName>().unwrap(), it.clone())),
    );
    response
}

async fn call(
    habits: &Mutex<Habits>,
    user: &str,
    protocol: &str,
    method: &str,
    body: &[u8],
) -> Result<Vec<u8>, Error> {
    let request = Method::find(protocol, method)?.decode(body)?;
    let wire = request.wire;
    let (view, padding, etag, version, permits) = {
        let mut habits = habits.lock();
        if let Call::Attach(attach) = &request.call {
            habits.handles.push((user.to_owned(), attach.name.clone()));
            let attachment = server::Attachment {
                handle: &format!("handle-{}", habits.handles.len() - 1).into_bytes(),
                catalog_version: 1,
                frozen: true,
                default_schema: "main",
                resolved_data_version: habits.resolved,
                implemented: &Capabilities::default(),
                selected: &Capabilities::default(),
            };
            return Ok(server::attach_reply(wire, attachment));
        }
        let number = str::from_utf8(&request.handle)
            .ok()
            .and_then(|it| it.strip_prefix("handle-")?.parse::<usize>().ok());
        let attached = number.and_then(|number| habits.handles.get(number));
        let attached = attached.filter(|(owner, _)| owner == user || habits.accepts_any_handle);
        let (_, catalog) = attached.ok_or_else(Error::unrecognized_handle)?;
        let view = format!("{user} {catalog} {}", habits.edition);
        let etag = habits.has_etag.then(|| format!("edition-{}", habits.edition));
        match request.call {
            Call::Version => {
                return Ok(server::version_reply(wire, habits.reported.unwrap_or(habits.version)));
            }
            Call::Contents { if_none_match: Some(held) } if Some(&held) == etag.as_ref() => {
                return Ok(reply::not_modified(habits.version, &held));
            }
            Call::Contents { .. } => habits.builds += 1,
            _ => return Ok(server::empty_reply().to_vec()),
        }
        (view, habits.padding, etag, habits.version, habits.permits.clone())
    };
    if let Some(permits) = permits {
        permits.acquire().await.unwrap().forget();
    }
    Ok(catalog(wire, &view, padding, etag, version))
}

pub(super) fn catalog(
    wire: Wire,
    view: &str,
    padding: usize,
    etag: Option<String>,
    version: i64,
) -> Vec<u8> {
    let text = (0..padding / 64).map(|n| pubgate_tests::fixtures::sha256(&n.to_le_bytes()));
    let view = View::new(view, format!("SELECT '{}'", String::from_iter(text)));
    let mut catalog = CatalogBuilder::new(1).view(view).build(wire).unwrap().catalog;
    (catalog.etag, catalog.version) = (etag, version);
    pubgate_catalog::encode(&catalog, wire).unwrap()
}
