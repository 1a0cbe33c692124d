//! The settings. Flags override `PUBGATE_SECTION__KEY` variables, which override a TOML file, which
//! overrides the defaults.
//!
//! A [`Config`] exists only once every setting is well formed and agrees with the others. Otherwise
//! all the faults are reported together, each with the setting's name, where it was written, and a
//! remedy.

mod attach;
mod auth;
mod catalogs;
mod checks;
mod claims;
mod grants;
mod location;
mod proxy;
mod quotas;
mod reader;
mod secret;
mod sections;
mod store;
#[cfg(test)]
mod tests;
mod tree;
mod values;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

pub(crate) use self::attach::Attach;
pub(crate) use self::auth::{
    Auth, Issuer, KeySource, OWN_ISSUER, SubjectGrant, is_loopback, is_tamper_proof,
};
pub(crate) use self::catalogs::{Warm, WarmFile, Worker};
pub(crate) use self::checks::MAX_URL_LIFETIME;
pub(crate) use self::grants::{Action, Grant, Pattern};
pub(crate) use self::location::{absolute_folder, as_url, parse_location, without_secrets};
pub(crate) use self::proxy::Proxy;
pub(crate) use self::quotas::Quota;
use self::reader::Section;
pub(crate) use self::sections::{
    Cache, Fetch, Gc, Import, Limits, Log, LogFormat, Otlp, Retention, Server, Tls, Urls, local_url,
};
pub(crate) use self::store::Store;
use self::tree::{Origin, Table};
pub(crate) use self::values::{parse_address, parse_duration, parse_http_url};

pub(crate) const DEFAULT_DATA_DIR: &str = "pubgate-data";

/// A gateway's validated settings. `docs/configuration.md` lists them.
#[derive(Clone, Debug)]
pub struct Config {
    pub(crate) data_dir: PathBuf,
    pub(crate) server: Server,
    pub(crate) store: Store,
    pub(crate) auth: Auth,
    pub(crate) limits: Limits,
    pub(crate) quotas: Vec<Quota>,
    pub(crate) cache: Cache,
    pub(crate) attach: Attach,
    pub(crate) urls: Urls,
    pub(crate) retention: Retention,
    pub(crate) gc: Gc,
    pub(crate) fetch: Fetch,
    pub(crate) import: Import,
    pub(crate) workers: BTreeMap<String, Worker>,
    pub(crate) warm: Vec<Warm>,
    pub(crate) log: Log,
    pub(crate) otlp: Otlp,
}

/// All the errors in the settings, displayed one per line.
#[derive(Clone, Debug)]
pub struct ConfigError(Vec<String>);

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.as_slice() {
            [fault] => f.write_str(fault),
            faults => write!(f, "{} bad settings:\n  {}", faults.len(), faults.join("\n  ")),
        }
    }
}

impl std::error::Error for ConfigError {}

/// Where settings come from.
#[derive(Clone, Default)]
pub(crate) struct Sources {
    pub(crate) file: Option<PathBuf>,
    /// The whole environment.
    pub(crate) variables: BTreeMap<String, String>,
    pub(crate) flags: Vec<Flag>,
}

/// A command-line flag that overrides a setting.
#[derive(Clone)]
pub(crate) struct Flag {
    pub(crate) name: &'static str,
    pub(crate) setting: &'static str,
    pub(crate) value: String,
}

/// Who will use the settings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Serving,
    /// A command that only calls a gateway, so the checks that apply to a server are skipped.
    Calling,
}

impl Config {
    /// Reads settings from TOML alone, ignoring the environment. Relative paths start from the
    /// working directory.
    pub fn from_toml(text: &str) -> Result<Self, ConfigError> {
        Self::merge(text, Path::new("config"), &Sources::default(), Purpose::Serving)
    }

    pub(crate) fn load(sources: &Sources, purpose: Purpose) -> Result<Self, ConfigError> {
        let Some(path) = &sources.file else {
            return Self::merge("", Path::new(""), sources, purpose);
        };
        let text = crate::text::file::read(path).map_err(|cause| {
            ConfigError(vec![format!("cannot read the config file {}: {cause}", path.display())])
        })?;
        Self::merge(&text, path, sources, purpose)
    }

    fn merge(
        text: &str,
        path: &Path,
        sources: &Sources,
        purpose: Purpose,
    ) -> Result<Self, ConfigError> {
        let mut table = tree::parse(text, path).map_err(|fault| ConfigError(vec![fault]))?;
        // Ignore empty variables, because Compose files and Helm charts pass an unset variable as
        // an empty one.
        let variables = sources.variables.iter().filter(|(_, value)| !value.is_empty());
        for (name, value) in variables.clone() {
            if let Some(path) = tree::variable_path(name) {
                tree::set(&mut table, &path, value.clone(), &Origin::Variable(name.clone()));
            }
        }
        for Flag { name, setting, value } in &sources.flags {
            let path: Vec<_> = setting.split('.').map(String::from).collect();
            tree::set(&mut table, &path, value.clone(), &Origin::Flag(name));
        }

        let log = reader::Log::default();
        let config = Self::read(&table, &log, &sources.variables);
        for (name, _) in variables.filter(|(name, _)| name.starts_with("PUBGATE_")) {
            log.check_plain_variable(name);
        }
        if log.is_clean() {
            checks::secrets(&config, &log);
            if purpose == Purpose::Serving {
                checks::serving(&config, &log);
            }
        }
        if log.is_clean() { Ok(config) } else { Err(ConfigError(log.into_faults())) }
    }

    fn read(table: &Table, log: &reader::Log, variables: &BTreeMap<String, String>) -> Self {
        Section::root(table, log, |root| {
            let data_dir = root.or("data_dir", PathBuf::from(DEFAULT_DATA_DIR));
            let (workers, worker_names) = root.section("workers", |section| {
                (Worker::read_all(section), section.keys().collect::<Vec<_>>())
            });
            Self {
                server: root.section("server", Server::read),
                store: root.section("store", |section| Store::read(section, &data_dir, variables)),
                auth: root.section("auth", Auth::read),
                limits: root.section("limits", Limits::read),
                quotas: root.each("quotas", Quota::read),
                cache: root.section("cache", Cache::read),
                attach: root.section("attach", Attach::read),
                urls: root.section("urls", Urls::read),
                retention: root.section("retention", Retention::read),
                gc: root.section("gc", Gc::read),
                fetch: root.section("fetch", Fetch::read),
                import: root.section("import", Import::read),
                warm: root.each("warm", |section| Warm::read(section, &worker_names)),
                log: root.section("log", Log::read),
                otlp: root.section("otlp", Otlp::read),
                workers,
                data_dir,
            }
        })
    }
}
