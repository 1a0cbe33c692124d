//! An HTTP gateway that validates VGI catalog snapshots and publishes each once to an object store.

mod auth;
mod config;
mod listen;
mod telemetry;
mod text_file;

pub use config::{Config, ConfigError};
