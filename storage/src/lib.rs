//! Objects and conditionally committed records on S3, R2, GCS or a directory.
//!
//! A [`Repository`] behaves the same on every [`Backend`]:
//!
//! - Of all the commits based on one state of a record, at most one wins. Each is told its true
//!   outcome, or that the outcome is unknown, even when the store's reply is lost.
//! - A key is reported missing, or a commit lost, only when the store showed that. Any failure is a
//!   [`StoreError`].
//! - Every call ends in bounded time.
//!
//! ```
//! use std::sync::Arc;
//! use pubgate_storage::{Commit, Key, Repository, StoreSettings, SystemClock, SystemEntropy, open};
//!
//! #[derive(serde::Serialize, serde::Deserialize)]
//! struct Owner {
//!     name: String,
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let backend = open(&StoreSettings::new("memory://"))?;
//! let repository = Repository::new(backend, Arc::new(SystemClock), Arc::new(SystemEntropy));
//! repository.probe().await?;
//!
//! let key = Key::parse("owners/shop")?;
//! let first = repository.commit(&key, None, Owner { name: "a".into() }).await?;
//! let second = repository.commit(&key, None, Owner { name: "b".into() }).await?;
//! assert!(matches!(first, Commit::Won(_)));
//! assert!(matches!(second, Commit::Lost(Some(winner)) if winner.body.name == "a"));
//! # Ok(())
//! # }
//! ```

mod ambient;
mod backend;
mod cloud;
mod error;
mod key;
mod local;
mod memory;
mod repository;
mod settings;

pub use ambient::{Clock, Entropy, SystemClock, SystemEntropy};
pub use backend::{Backend, Condition, Entry, Fault, Location, ObjectBody, Version};
pub use cloud::folder::DataFolder;
pub use error::{ProbeError, SettingsError, StoreError};
pub use key::{InvalidKey, Key};
pub use memory::MemoryBackend;
#[doc(hidden)]
pub use repository::RecordCopy;
pub use repository::{Commit, Record, Repository};
pub use settings::{Credentials, Environment, StoreSettings, open};
