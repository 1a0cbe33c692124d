//! The server half of VGI's RPC for a read-only catalog, without any I/O.
//!
//! [`Method::find`] names a path's method, and [`Method::decode`] reads its body into a [`Request`].
//! The functions here, [`Snapshot::answer`] and [`crate::reply`] write the reply bodies. Every failure
//! is an [`Error`], which is itself a reply. No input causes a panic.

mod contents;
mod error;
mod method;
mod replies;
mod request;
mod snapshot;

pub use error::Error;
pub use method::{Method, MethodKind};
pub use replies::{
    Attachment, CatalogInfo, Release, attach_reply, catalogs_reply, empty_reply, no_items_reply,
    transaction_begin_reply, version_reply,
};
pub use request::{Attach, Call, Query, Request};
pub use snapshot::Snapshot;
