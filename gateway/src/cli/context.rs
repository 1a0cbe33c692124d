//! The context that every command runs in: the settings, and the output for its result.

use std::cell::OnceCell;

use super::Global;
use super::output::Output;
use crate::config::{Config, Flag, Purpose, Sources};

pub(super) struct Context {
    pub(super) out: Output,
    pub(super) sources: Sources,
    /// Where the secret came from, once a command has signed its own token.
    pub(super) signed_with: OnceCell<String>,
    config: OnceCell<Config>,
}

impl Context {
    pub(super) fn new(Global { config, data_dir, json }: Global) -> Self {
        let variables = std::env::vars_os().map(|(name, value)| {
            (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned())
        });
        let flag = data_dir.map(|value| Flag { name: "--data-dir", setting: "data_dir", value });
        let named = || std::env::var_os("PUBGATE_CONFIG").filter(|path| !path.is_empty());
        let sources = Sources {
            file: config.or_else(|| named().map(Into::into)),
            variables: variables.collect(),
            flags: flag.into_iter().collect(),
        };
        Self {
            out: Output { json },
            sources,
            signed_with: OnceCell::new(),
            config: OnceCell::new(),
        }
    }

    /// An environment variable's value. An empty one counts as unset.
    pub(super) fn variable(&self, name: &str) -> Option<&str> {
        self.sources.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The settings, without the checks that apply only to a server.
    pub(super) fn config(&self) -> anyhow::Result<&Config> {
        if let Some(config) = self.config.get() {
            return Ok(config);
        }
        let config = Config::load(&self.sources, Purpose::Calling)?;
        Ok(self.config.get_or_init(|| config))
    }
}
