//! The crate's errors. None of them holds a signed URL or a secret.

/// A store call that failed. It never means that a key is missing or that a commit lost a race.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// The store failed or refused. No record was changed; try again later.
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
    /// A commit may have taken effect, or may still do so. Read the record to find out.
    #[error("the outcome of a write is unknown: {0}")]
    OutcomeUnknown(String),
    /// A record is damaged, oversized or of a newer format. It is left as it is.
    #[error("a record is unreadable: {0}")]
    Unreadable(String),
}

/// Why [`Repository::probe`](crate::Repository::probe) rejected a store.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ProbeError {
    /// The store ignores the conditions on writes, so racing writers would overwrite each other.
    #[error(
        "the store is not safe to use: {0}; use a store with conditional writes, \
         and check that no proxy in front of it drops If-Match or If-None-Match"
    )]
    Unsafe(String),
    /// The store could not be examined. A later probe may pass.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// A setting that prevents the store from being opened.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{setting}: {remedy}")]
#[non_exhaustive]
pub struct SettingsError {
    /// The setting or variable at fault, such as `store.url`.
    pub setting: &'static str,
    /// What is wrong with it, and what to do.
    pub remedy: String,
}

impl SettingsError {
    pub(crate) fn new(setting: &'static str, remedy: impl Into<String>) -> Self {
        Self { setting, remedy: remedy.into() }
    }
}
