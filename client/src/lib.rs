//! Publish VGI catalogs through pubgate and follow their pointers.

pub mod fetch;
mod transport;
