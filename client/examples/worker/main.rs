//! A small VGI worker over HTTP that serves its catalog, and nothing else, through pubgate.
//!
//! ```sh
//! pubgate serve &
//! export PUBGATE_TOKEN=$(pubgate token --subject shop-worker --namespace shop --actions publish)
//! cargo run -p pubgate-client --example worker -- 127.0.0.1:8000
//! ```
//!
//! `Shop::contents` is the part that uses the gateway. The rest stands in for a VGI SDK.

mod attach;

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use arrow_ipc::reader::StreamReader;
use axum::extract::{Path, State};
use axum::http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use axum::routing::{any, post};
use bytes::Bytes;
use parking_lot::Mutex;
use pubgate_client::catalog::arrow_array::cast::AsArray;
use pubgate_client::catalog::builder::{CatalogBuilder, Column, Table};
use pubgate_client::catalog::{reply, rpc};
use pubgate_client::{Builder, Client, Identity, Wire};

/// The wire that `vgi-python` 0.47 speaks.
const WIRE: &str = "vgi.v2/2.2";
const VERSION: i64 = 1;
/// What VGI clients ask of an HTTP worker. No reply here comes near their limit on size.
const CAPABILITIES: [(&str, &str); 2] =
    [("vgi-accept-max-response-bytes-support", "true"), ("vgi-supported-encodings", "zstd")];

struct Shop {
    gateway: Client,
    wire: Wire,
    handles: Mutex<HashSet<Vec<u8>>>,
}

impl Shop {
    async fn contents(&self, handle: &[u8], if_none_match: Option<&str>) -> Result<Bytes> {
        let identify = || async {
            ensure!(self.handles.lock().contains(handle), "no such attachment");
            Ok(Identity::attached("shop", "example-1", VERSION, self.wire, handle)
                .in_scope(Some("everyone")))
        };
        let build = |identity: Identity| async move {
            eprintln!("building {identity}");
            let orders =
                Table::new("orders").column(Column::sql("id", "BIGINT")?).primary_key(["id"]);
            Ok(CatalogBuilder::new(identity.version).table(orders).build(self.wire)?.bytes)
        };
        self.gateway.answer(identify, build, if_none_match).await.map(|answer| answer.into_reply())
    }

    async fn call(&self, method: &str, body: &[u8]) -> Result<Bytes> {
        let request =
            StreamReader::try_new(body, None)?.next().context("the request has no batch")??;
        let handle = || {
            let column = request.column_by_name("attach_opaque_data");
            column
                .and_then(|column| column.as_binary_opt::<i32>()?.iter().next()?)
                .context("no handle")
        };
        match method {
            rpc::ATTACH => {
                let handle = rand::random::<[u8; 16]>();
                self.handles.lock().insert(handle.to_vec());
                Ok(reply::envelope(&attach::result(&handle, VERSION, true)?).into())
            }
            rpc::CONTENTS => {
                let etag = request.column_by_name("if_none_match");
                self.contents(
                    handle()?,
                    etag.and_then(|column| column.as_string_opt::<i32>()?.iter().next()?),
                )
                .await
            }
            rpc::DETACH => {
                self.handles.lock().remove(handle()?);
                Ok(attach::detached()?.into())
            }
            _ => bail!("this worker has no method {method:?}"),
        }
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let shop = Shop {
        gateway: Builder::from_env()?.build()?,
        wire: WIRE.parse()?,
        handles: Mutex::default(),
    };
    let route = format!("/{}/{{method}}", shop.wire.protocol());
    let app = axum::Router::new()
        .route("/health", any(CAPABILITIES))
        .route(&route, post(serve))
        .with_state(Arc::new(shop));
    let address = std::env::args().nth(1).unwrap_or_else(|| "127.0.0.1:8000".to_owned());
    let listener = tokio::net::TcpListener::bind(address).await?;
    println!("serving the catalog `shop` ({WIRE}) at http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, app).await?)
}

async fn serve(
    State(shop): State<Arc<Shop>>,
    Path(method): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> impl IntoResponse {
    let outcome = async {
        if headers.contains_key(CONTENT_ENCODING) {
            shop.call(&method, &zstd::bulk::decompress(&body, 1 << 20)?).await
        } else {
            shop.call(&method, &body).await
        }
    };
    let reply = match outcome.await {
        Ok(reply) => Ok(([(CONTENT_TYPE, rpc::CONTENT_TYPE)], reply)),
        Err(error) => Err((StatusCode::BAD_REQUEST, error.to_string())),
    };
    (CAPABILITIES, reply)
}
