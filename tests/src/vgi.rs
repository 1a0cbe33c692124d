//! A minimal VGI client of any wire, with no retry and no fallback to hide what the gateway said.

use bytes::Bytes;
use pubgate_catalog::profiles::Capabilities;
use pubgate_catalog::reply::{self, Reply};
use pubgate_catalog::rpc::{self, AttachResult};
use pubgate_catalog::{Catalog, Wire};
use reqwest::Method;

use crate::gateway::{Answer, Node};
use crate::inline::Inline;

/// A replica to which calls can be sent.
pub trait Endpoint {
    /// Posts `body` to `path` with a token that may do everything.
    fn post_call(&self, path: &str, body: Vec<u8>) -> impl Future<Output = Answer>;
}

impl Endpoint for Node {
    async fn post_call(&self, path: &str, body: Vec<u8>) -> Answer {
        self.public(Method::POST, path).body(body).await
    }
}

impl Endpoint for Inline {
    async fn post_call(&self, path: &str, body: Vec<u8>) -> Answer {
        self.send(axum::http::Request::post(path).body(body.into()).unwrap()).await
    }
}

/// A failed call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// The HTTP status.
    pub status: u16,
    /// Such as `NOT_FOUND`.
    pub code: String,
    /// Such as `opaque_data_not_recognized`.
    pub kind: Option<String>,
    /// The cause and remedy.
    pub message: String,
}

impl Answer {
    /// The body as a VGI reply, after asserting the headers that clients demand.
    pub fn rpc(&self) -> Result<Reply, Failure> {
        let support: Vec<_> =
            self.headers.get_all("vgi-accept-max-response-bytes-support").iter().collect();
        assert_eq!(support, ["true"], "{} {}", self.status, self.text());
        assert_eq!(self.header("content-type"), Some(rpc::CONTENT_TYPE), "{}", self.text());
        let body = match self.header("content-encoding").or(self.header("x-vgi-content-encoding")) {
            Some(_) => zstd::decode_all(&self.body[..]).unwrap().into(),
            None => self.body.clone(),
        };
        match reply::read(&body).unwrap() {
            Reply::Error { message, code, kind, .. } => {
                assert_eq!(self.header("x-vgi-rpc-error").is_some(), self.status == 200);
                Err(Failure { status: self.status, code: code.unwrap(), kind, message })
            }
            reply => {
                assert_eq!((self.status, self.header("x-vgi-rpc-error")), (200, None));
                Ok(reply)
            }
        }
    }

    /// The `result` cell of a VGI reply.
    pub fn cell(&self) -> Result<Vec<u8>, Failure> {
        match self.rpc()? {
            Reply::Result(cell) => Ok(cell),
            other => panic!("no result: {other:?}"),
        }
    }
}

/// The path of a call below `base`, such as `/vgi/public`.
pub fn path(base: &str, wire: Wire, method: &str) -> String {
    format!("{base}/{}/{method}", wire.protocol())
}

/// An attached client. It keeps the last catalog that it loaded, and revalidates it by etag.
#[derive(Clone, Debug)]
pub struct Attached {
    /// The wire that it speaks.
    pub wire: Wire,
    /// What the attach call answered.
    pub result: AttachResult,
    /// The last catalog that it loaded.
    pub catalog: Option<Catalog>,
}

impl Attached {
    /// Attaches `name` in scope `public`, with the profiles that DuckDB's extension offers.
    pub async fn new(
        to: &impl Endpoint,
        wire: Wire,
        name: &str,
        pin: Option<&str>,
    ) -> Result<Self, Failure> {
        let body = rpc::attach_request_pinned(wire, name, &[], &Capabilities::client_offer(), pin);
        let cell = to.post_call(&path("/vgi/public", wire, rpc::ATTACH), body).await.cell()?;
        Ok(Self { wire, result: rpc::attach_result(&cell, wire).unwrap(), catalog: None })
    }

    /// Its handle.
    pub fn handle(&self) -> &[u8] {
        &self.result.attach_opaque_data
    }

    /// Makes one call.
    pub async fn call(&self, to: &impl Endpoint, method: &str, body: Vec<u8>) -> Answer {
        to.post_call(&path("/vgi/public", self.wire, method), body).await
    }

    /// Calls `catalog_version`.
    pub async fn version(&self, to: &impl Endpoint) -> Result<i64, Failure> {
        let answer =
            self.call(to, rpc::VERSION, rpc::version_request(self.wire, self.handle())).await;
        Ok(rpc::version_result(&answer.cell()?, self.wire).unwrap())
    }

    /// Calls `catalog_contents` without an etag.
    pub async fn contents(&self, to: &impl Endpoint) -> Answer {
        self.call(to, rpc::CONTENTS, rpc::contents_request(self.wire, self.handle(), None)).await
    }

    /// Calls a method about one table of schema `main`.
    pub async fn about_table(&self, to: &impl Endpoint, method: &str, table: &str) -> Answer {
        self.call(to, method, rpc::table_request(self.wire, method, self.handle(), "main", table))
            .await
    }

    /// Revalidates its catalog as clients do before each statement. The contents must come inline,
    /// pass the rules of its wire, and have an etag.
    pub async fn refresh(&mut self, to: &impl Endpoint) -> Result<&Catalog, Failure> {
        let held = self
            .catalog
            .as_ref()
            .map(|catalog| (catalog.version, catalog.etag.as_deref().unwrap()));
        let body = rpc::contents_request(self.wire, self.handle(), held.map(|(_, etag)| etag));
        let envelope =
            Bytes::from(reply::envelope(&self.call(to, rpc::CONTENTS, body).await.cell()?));
        if held.is_none_or(|(version, etag)| envelope != reply::not_modified(version, etag)) {
            assert!(pubgate_catalog::check(&envelope, self.wire).unwrap().etag.is_some());
            self.catalog = Some(pubgate_catalog::decode(&envelope, self.wire).unwrap());
        }
        Ok(self.catalog.as_ref().unwrap())
    }

    /// After [`Self::refresh`]: the version, and the names of the views.
    pub async fn views(&mut self, to: &impl Endpoint) -> Result<(i64, String), Failure> {
        let catalog = self.refresh(to).await?;
        Ok((
            catalog.version,
            Vec::from_iter(catalog.views.iter().map(|view| &*view.name)).join(" "),
        ))
    }
}
