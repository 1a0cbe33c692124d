//! Publish VGI catalogs through pubgate and follow their pointers.
//!
//! # Answer `catalog_contents` in a worker
//!
//! [`Client::answer`] does everything that a worker needs. When several workers find a catalog
//! unpublished, only one builds it, and all of them answer with a pointer.
//!
//! ```no_run
//! use anyhow::Result;
//! use bytes::Bytes;
//! use pubgate_client::catalog::builder::{CatalogBuilder, Column, Table};
//! use pubgate_client::{Client, Identity, Wire};
//!
//! # fn authenticate(_: &[u8]) -> Result<()> { Ok(()) }
//! async fn contents(gateway: &Client, handle: &[u8], etag: Option<&str>) -> Result<Bytes> {
//!     let identify = || async {
//!         authenticate(handle)?;
//!         let private = Identity::attached("shop", "release-42", 1, Wire::REFERENCE, handle);
//!         anyhow::Ok(private.in_scope(Some("everyone")))
//!     };
//!     let build = |identity: Identity| async move {
//!         let orders = Table::new("orders").column(Column::sql("id", "BIGINT")?);
//!         Ok(CatalogBuilder::new(identity.version).table(orders).build(Wire::REFERENCE)?.bytes)
//!     };
//!     Ok(gateway.answer(identify, build, etag).await?.into_reply())
//! }
//! ```
//!
//! # Connect
//!
//! [`Client::new`] takes a URL and a token, and [`Builder::from_env`] reads both from the
//! environment.
//!
//! ```no_run
//! use pubgate_client::{Client, OnFailure, TokenSource};
//!
//! let gateway = Client::builder("https://pubgate.internal", TokenSource::file("/run/token"))
//!     .trust_ca(std::fs::read("ca.pem")?)
//!     .on_failure(OnFailure::Inline)
//!     .build()?;
//! # anyhow::Ok(())
//! ```
//!
//! # Publish, and read back
//!
//! The [`catalog`] crate writes envelopes, from Rust or from a TOML description, and reads them.
//!
//! ```no_run
//! use pubgate_client::{Identity, catalog};
//!
//! # async fn run(gateway: pubgate_client::Client) -> anyhow::Result<()> {
//! let built = catalog::description::build(&std::fs::read_to_string("shop.toml")?, None)?;
//! let identity = Identity::shared("shop", "r42", built.catalog_version, built.wire, "everyone");
//! gateway.publish(&identity, built.bytes).await?;
//!
//! if let Some((descriptor, envelope)) = gateway.fetch(&identity).await? {
//!     let tables = catalog::decode(&envelope, built.wire)?.tables;
//!     println!("{} has {} tables", descriptor.sha256, tables.len());
//! }
//! # Ok(()) }
//! ```
//!
//! [`fetch`] follows a pointer without a gateway, and [`pull`] takes an envelope from a live
//! worker.
//!
//! # Handle a failure
//!
//! The client retries outages before it returns an [`Error`]. The error's [`ErrorKind`] says what
//! to do next.
//!
//! ```
//! use pubgate_client::{Error, ErrorKind};
//!
//! fn explain(error: &Error) {
//!     match error.kind() {
//!         ErrorKind::InvalidCatalog => eprintln!("fix these: {:#?}", error.findings()),
//!         ErrorKind::Unavailable => eprintln!("try again after {:?}", error.retry_after()),
//!         _ => eprintln!("{error}"),
//!     }
//! }
//! ```
//!
//! # Features
//!
//! Both are on by default. A program that only fetches or publishes bytes needs neither, and with
//! `default-features = false` it builds without Arrow, `sqlparser` and `utoipa`.
//!
//! | Feature | Adds |
//! |---|---|
//! | `arrow` | [`Client::answer`], [`pull`], and the parts of [`catalog`] that read and write envelopes |
//! | `utoipa` | `utoipa::ToSchema` for the types in [`api`] |
//!
//! # Operate a gateway
//!
//! ```no_run
//! # async fn run(token: &str) -> Result<(), pubgate_client::Error> {
//! let admin = pubgate_client::Admin::new("http://127.0.0.1:8471", token)?;
//! for publication in admin.list(Some("shop")).await? {
//!     if publication.identity.revision == "release-41" {
//!         admin.invalidate("shop", &publication.key, &publication.manifest_id).await?;
//!     }
//! }
//! println!("{} bytes could go", admin.gc(true).await?.bytes);
//! # Ok(()) }
//! ```

mod admin;
#[cfg(feature = "arrow")]
mod answer;
mod builder;
mod client;
mod connection;
#[cfg(feature = "arrow")]
mod cookies;
mod error;
pub mod fetch;
mod listing;
mod publish;
#[cfg(feature = "arrow")]
pub mod pull;
mod revisions;
mod token;
mod transport;

pub use admin::Admin;
#[cfg(feature = "arrow")]
pub use answer::{Answer, OnFailure};
pub use builder::Builder;
pub use client::{Client, Progress};
pub use error::{Error, ErrorKind};
pub use pubgate_catalog::Wire;
pub use pubgate_openapi::{Descriptor, Identity, Lease, Published};
pub use publish::LeaseOutcome;
pub use token::TokenSource;
pub use {pubgate_catalog as catalog, pubgate_openapi as api};
