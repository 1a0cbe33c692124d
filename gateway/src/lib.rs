//! An HTTP gateway that validates VGI catalog snapshots and publishes each once to an object store.

mod auth;
mod catalog_file;
mod cli;
mod config;
mod error;
mod format;
mod history;
mod http;
mod intake;
mod leases;
mod listen;
mod manager;
mod objects;
mod publications;
mod runtime;
mod server;
mod store;
mod telemetry;
mod text;

pub use cli::run_cli;
pub use config::{Config, ConfigError};
pub use server::Gateway;

/// Seams for this workspace's own tests. They are no part of the stable interface.
#[doc(hidden)]
pub mod testing {
    pub use crate::objects::Transport;
    pub use crate::server::{Replica, Surroundings};
}
