//! The HTTP client that `object_store` is given, so that this crate sees every reply first.
//!
//! Anything but a well-formed 2xx reply becomes a [`Failure`]. Redirects are not followed, nothing
//! is decompressed, and plain HTTP never goes through a proxy.

use std::{
    fs,
    pin::pin,
    sync::{Arc, OnceLock},
    time::Duration,
};

use async_trait::async_trait;
use bytes::Bytes;
use futures::{StreamExt, stream};
use http::{
    HeaderMap, HeaderValue, Method,
    header::{CONTENT_LENGTH, CONTENT_RANGE},
};
use http_body_util::BodyExt;
use object_store::{
    ClientOptions,
    client::{
        HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse,
        HttpResponseBody, HttpService,
    },
};
use reqwest::{Certificate, Client, Request, Response, redirect};
use tokio::{sync::Notify, time::sleep};
use url::Url;

use super::{
    address,
    failure::{Failure, Purpose, causes},
};
use crate::{SettingsError, StoreSettings, repository::STALL};

const UPLOAD_CHUNK_BYTES: usize = 128 * 1024;
/// Extra time for the bytes in the socket's buffer to reach the store.
const DRAIN: Duration = Duration::from_secs(2);
/// Shorter than the 20 s after which S3 closes an idle connection.
const IDLE_CONNECTION: Duration = Duration::from_secs(15);
/// The IAM address that is hard-coded in `object_store`.
const IAM: &str = "https://iamcredentials.googleapis.com";
/// The gcloud variable that overrides the IAM address, for example with a private endpoint.
const IAM_OVERRIDE: &str = "CLOUDSDK_API_ENDPOINT_OVERRIDES_IAMCREDENTIALS";
const MAX_ERROR_BYTES: usize = 16 * 1024;
const MAX_LISTING_BYTES: usize = 16 * 1024 * 1024;

/// Whether a connection that carried a PUT may be used again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum AfterPut {
    Reuse,
    Close,
}

#[derive(Clone, Debug)]
pub(super) struct Transport(Arc<Clients>);

#[derive(Debug)]
struct Clients {
    roots: Vec<Certificate>,
    after_put: AfterPut,
    /// Where IAM is reached, if not at its usual host.
    iam: Option<String>,
    /// Indexed by whether a client uses TLS, then by whether it reuses connections. Each is built
    /// when first needed, so plain HTTP works without the system's CA roots.
    built: [[OnceLock<Result<Client, String>>; 2]; 2],
}

impl Transport {
    pub(super) fn new(
        settings: &StoreSettings,
        after_put: AfterPut,
    ) -> Result<Self, SettingsError> {
        let mut roots = Vec::new();
        if let Some(path) = &settings.ca_file {
            let refused = |cause: &dyn ToString| {
                let cause = cause.to_string();
                SettingsError::new(
                    "store.ca_file",
                    format!("{path:?}: {cause}; name a PEM file of certificates"),
                )
            };
            let pem = fs::read(path).map_err(|error| refused(&error))?;
            roots = Certificate::from_pem_bundle(&pem).unwrap_or_default();
            if roots.is_empty() {
                return Err(refused(&"no certificate could be read"));
            }
        }
        let iam = settings.environment.get(IAM_OVERRIDE).map(|text| {
            let remedy = "write it as https://host";
            address(
                IAM_OVERRIDE,
                &text.parse().map_err(|_| SettingsError::new(IAM_OVERRIDE, remedy))?,
            )
        });
        Ok(Self(Arc::new(Clients {
            roots,
            after_put,
            iam: iam.transpose()?,
            built: Default::default(),
        })))
    }

    fn client(&self, url: &Url, method: &Method) -> Result<Client, Failure> {
        let tls = url.scheme() == "https";
        let reuse = method != Method::PUT || self.0.after_put == AfterPut::Reuse;
        let build = || {
            let builder = Client::builder()
                .user_agent(concat!("pubgate/", env!("CARGO_PKG_VERSION")))
                .http1_only()
                .redirect(redirect::Policy::none())
                .no_gzip()
                .no_zstd()
                .no_brotli()
                .no_deflate()
                .pool_idle_timeout(IDLE_CONNECTION)
                .pool_max_idle_per_host(if reuse { 32 } else { 0 });
            let builder = match tls {
                true => builder.tls_certs_merge(self.0.roots.clone()),
                false => builder.tls_certs_only([]).no_proxy(),
            };
            builder.build().map_err(|error| format!("setting up TLS: {}", root_cause(error)))
        };
        let built = &self.0.built[usize::from(tls)][usize::from(reuse)];
        built.get_or_init(build).clone().map_err(Failure::NotSent)
    }

    pub(super) async fn exchange(&self, request: HttpRequest) -> Result<HttpResponse, Failure> {
        let (head, body) = request.into_parts();
        let not_sent = |error: &dyn ToString| Failure::NotSent(error.to_string());
        let uri = head.uri.to_string();
        let (purpose, uri) = match uri.strip_prefix(IAM).filter(|path| path.starts_with('/')) {
            Some(path) => {
                (Purpose::IamSignature, format!("{}{path}", self.0.iam.as_deref().unwrap_or(IAM)))
            }
            None if head.method == Method::PUT && head.headers.contains_key("x-amz-date") => {
                (Purpose::S3Write, uri)
            }
            None if is_google_token_request(&head) => (Purpose::GoogleToken, uri),
            None => (Purpose::Other, uri),
        };
        let url = Url::parse(&uri).map_err(|error| not_sent(&error))?;
        let body = body.collect().await.map_err(|error| not_sent(&error))?.to_bytes();
        let host = url.authority().to_owned();
        let is_listing = url.query_pairs().any(|(name, _)| name == "list-type");
        let client = self.client(&url, &head.method)?;
        let mut request = Request::new(head.method, url);
        *request.headers_mut() = head.headers;

        let mut reply = send(&client, request, body, &host).await?;
        if !reply.status().is_success() {
            let body = read_up_to(&mut reply, MAX_ERROR_BYTES, &host).await?;
            return Err(Failure::reply(host, purpose, reply.status(), reply.headers(), &body));
        }
        if is_listing {
            // Check that the reply is a listing, because `object_store` would parse any other
            // document as an empty one.
            let body = read_up_to(&mut reply, MAX_LISTING_BYTES, &host).await?;
            if !String::from_utf8_lossy(&body).contains("</ListBucketResult>") {
                let cause = format!("{host} did not answer with a listing; check store.endpoint");
                return Err(Failure::NoReply(cause));
            }
            return Ok(HttpResponse::new(body.into()));
        }
        let (mut head, body) = http::Response::from(reply).into_parts();
        if !head.headers.contains_key(CONTENT_LENGTH)
            && let Some(length) = implied_length(&head.headers)
        {
            head.headers.insert(CONTENT_LENGTH, HeaderValue::from(length));
        }
        let body = body.map_err(move |error| http_error(broken(&host, error)));
        Ok(HttpResponse::from_parts(head, HttpResponseBody::new(body)))
    }
}

/// Sends a request. A large body goes in chunks, so that a stalled upload can be told from a slow
/// one.
async fn send(
    client: &Client,
    mut request: Request,
    body: Bytes,
    host: &str,
) -> Result<Response, Failure> {
    if body.len() <= UPLOAD_CHUNK_BYTES {
        *request.body_mut() = Some(body.into());
        return client.execute(request).await.map_err(|error| broken(host, error));
    }
    let progress = Arc::new(Notify::new());
    let taken = progress.clone();
    request.headers_mut().insert(CONTENT_LENGTH, body.len().into());
    let chunks = stream::iter((0..body.len()).step_by(UPLOAD_CHUNK_BYTES)).map(move |start| {
        taken.notify_one();
        Ok::<_, Failure>(body.slice(start..body.len().min(start + UPLOAD_CHUNK_BYTES)))
    });
    *request.body_mut() = Some(reqwest::Body::wrap_stream(chunks));
    let mut reply = pin!(client.execute(request));
    loop {
        tokio::select! {
            biased;
            reply = &mut reply => return reply.map_err(|error| broken(host, error)),
            () = progress.notified() => {}
            () = sleep(STALL + DRAIN) => {
                return Err(Failure::NoReply(format!("{host} stopped taking the upload")));
            }
        }
    }
}

async fn read_up_to(reply: &mut Response, limit: usize, host: &str) -> Result<Vec<u8>, Failure> {
    let mut body = Vec::new();
    while body.len() < limit
        && let Some(chunk) = reply.chunk().await.map_err(|error| broken(host, error))?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// Derives the body's length from other headers. GCS may send an encoded object without
/// `Content-Length`, which `object_store` requires.
fn implied_length(headers: &HeaderMap) -> Option<u64> {
    let Some(range) = headers.get(CONTENT_RANGE) else {
        return headers.get("x-goog-stored-content-length")?.to_str().ok()?.parse().ok();
    };
    let (range, _) = range.to_str().ok()?.strip_prefix("bytes ")?.split_once('/')?;
    let (first, last) = range.split_once('-')?;
    last.parse::<u64>().ok()?.checked_add(1)?.checked_sub(first.parse().ok()?)
}

fn is_google_token_request(head: &http::request::Parts) -> bool {
    head.headers.contains_key("metadata-flavor")
        || matches!(head.uri.host(), Some("oauth2.googleapis.com" | "accounts.google.com"))
}

fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    causes(&error).last().map(ToString::to_string).unwrap_or_default()
}

fn broken(host: &str, error: reqwest::Error) -> Failure {
    if error.is_connect() {
        let cause = root_cause(error);
        let is_untrusted = cause.contains("UnknownIssuer");
        let remedy = if is_untrusted { "; name its authority in store.ca_file" } else { "" };
        Failure::NotSent(format!("cannot connect to {host}: {cause}{remedy}"))
    } else {
        Failure::NoReply(format!("the connection to {host} broke: {}", root_cause(error)))
    }
}

fn http_error(failure: Failure) -> HttpError {
    HttpError::new(HttpErrorKind::Unknown, failure)
}

#[async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        self.exchange(request).await.map_err(http_error)
    }
}

impl HttpConnector for Transport {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}
