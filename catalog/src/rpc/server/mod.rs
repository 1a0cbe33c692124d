//! The server half of VGI's RPC for a read-only catalog, without any I/O.
//!
//! [`Method::find`] looks up the method for a path, and [`Method::decode`] parses the body into a
//! [`Request`]. The functions here, [`Snapshot::answer`] and [`crate::reply`] write the reply
//! bodies. Every failure is an [`Error`], which can itself be encoded as a reply. No input causes a
//! panic.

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
