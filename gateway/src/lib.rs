//! An HTTP gateway that validates VGI catalog snapshots and publishes each once to an object store.

mod attach;
mod attachments;
mod auth;
mod catalogs;
mod cli;
mod config;
mod console;
mod error;
mod format;
mod history;
mod http;
mod intake;
mod leases;
mod listen;
mod maintenance;
mod objects;
mod publications;
mod runtime;
mod server;
mod sources;
mod store;
mod telemetry;
mod text;
mod workers;

pub use cli::run_cli;
pub use config::{Config, ConfigError};
pub use server::Gateway;

/// Hooks for this workspace's own tests. They are not part of the stable interface.
#[doc(hidden)]
pub mod testing {
    pub use crate::objects::Transport;
    pub use crate::server::{Dependencies, Dependencies as Surroundings, Replica};
}
