//! Publish VGI catalogs through pubgate and follow their pointers.

mod admin;
mod builder;
mod client;
mod connection;
mod error;
pub mod fetch;
mod publish;
mod token;
mod transport;

pub use admin::Admin;
pub use builder::Builder;
pub use client::{Client, Progress};
pub use error::{Error, ErrorKind};
pub use pubgate_catalog::Wire;
pub use pubgate_openapi::{Descriptor, Identity, Lease, Published};
pub use publish::LeaseOutcome;
pub use token::TokenSource;
pub use {pubgate_catalog as catalog, pubgate_openapi as api};
