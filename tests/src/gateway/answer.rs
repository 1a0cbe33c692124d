//! One HTTP exchange. Nothing is retried, so a test sees exactly what the gateway answered.

use std::future::IntoFuture;
use std::sync::LazyLock;

use bytes::Bytes;
use futures::future::BoxFuture;
use pubgate_openapi::{Descriptor, Problem};
use reqwest::header::HeaderMap;
use reqwest::{Body, Method, RequestBuilder};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// A request, which is sent when it is awaited.
#[must_use]
pub struct Call {
    request: RequestBuilder,
    token: Option<String>,
}

/// A whole reply.
#[derive(Clone, Debug)]
pub struct Answer {
    /// Its status.
    pub status: u16,
    /// Its headers.
    pub headers: HeaderMap,
    /// Its body, as it was sent.
    pub body: Bytes,
}

impl Call {
    /// A request with no token.
    pub fn new(method: Method, url: impl AsRef<str>) -> Self {
        // Connections are not pooled, because each belongs to the runtime of the test that opened it.
        static HTTP: LazyLock<reqwest::Client> = LazyLock::new(|| {
            let builder = reqwest::Client::builder().no_proxy().pool_max_idle_per_host(0);
            builder.tls_certs_only([]).build().unwrap()
        });
        Self { request: HTTP.request(method, url.as_ref()), token: None }
    }

    /// Sends this bearer token in place of any other.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// Sends no token.
    pub fn anonymous(self) -> Self {
        Self { token: None, ..self }
    }

    /// Adds a header.
    pub fn header(self, name: &str, value: &str) -> Self {
        Self { request: self.request.header(name, value), ..self }
    }

    /// Adds a query field.
    pub fn query(self, name: &str, value: &str) -> Self {
        Self { request: self.request.query(&[(name, value)]), ..self }
    }

    /// Sets the body.
    pub fn body(self, body: impl Into<Body>) -> Self {
        Self { request: self.request.body(body), ..self }
    }

    /// Sends the request, and returns a connection error instead of panicking.
    pub async fn try_send(self) -> reqwest::Result<Answer> {
        let request = self.token.iter().fold(self.request, RequestBuilder::bearer_auth);
        let response = request.send().await?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Ok(Answer { status, headers, body: response.bytes().await? })
    }
}

impl IntoFuture for Call {
    type Output = Answer;
    type IntoFuture = BoxFuture<'static, Answer>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async { self.try_send().await.unwrap() })
    }
}

impl Answer {
    /// Asserts the status.
    #[track_caller]
    pub fn expect(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{:.2000}", self.text());
        self
    }

    /// Asserts that this is a problem document with this status and code, and the right headers.
    #[track_caller]
    pub fn refused(self, status: u16, code: &str) -> Problem {
        let answer = self.expect(status);
        let problem: Problem = answer.parse();
        assert_eq!(problem.code.to_string(), code, "{}", problem.detail);
        assert_eq!(answer.header("content-type"), Some("application/problem+json"));
        assert_eq!(answer.header("x-request-id"), Some(problem.request_id.as_str()));
        assert_eq!(answer.header("retry-after").is_some(), matches!(status, 429 | 503));
        problem
    }

    /// One header.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    /// The body as text.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// The body as a `T`.
    #[track_caller]
    pub fn parse<T: DeserializeOwned>(&self) -> T {
        serde_json::from_slice(&self.body)
            .unwrap_or_else(|cause| panic!("{cause}: {}", self.text()))
    }

    /// The body as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        self.parse()
    }

    /// The body as a descriptor.
    #[track_caller]
    pub fn descriptor(&self) -> Descriptor {
        self.parse()
    }
}

/// Downloads the envelope at a descriptor's URL, and asserts that it matches the descriptor.
pub async fn follow(descriptor: &Descriptor) -> Bytes {
    let answer = Call::new(Method::GET, &descriptor.url).await.expect(200);
    assert_eq!(answer.header("content-encoding"), Some(descriptor.content_encoding.as_str()));
    assert_eq!(answer.body.len() as u64, descriptor.stored_size);
    let announced = zstd::zstd_safe::get_frame_content_size(&answer.body).unwrap();
    assert_eq!(announced, Some(descriptor.raw_size));
    let envelope = zstd::decode_all(&answer.body[..]).unwrap();
    assert_eq!(crate::fixtures::sha256(&envelope), descriptor.sha256);
    envelope.into()
}
