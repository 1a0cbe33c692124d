//! The workers named in the settings. The gateway connects only to their configured URLs, and
//! follows their pointers only to `import.allowed_prefixes`.

use std::collections::BTreeMap;

use anyhow::Context;
use bytes::Bytes;
use pubgate_client::fetch::Fetcher;
use pubgate_client::pull::{Literal, Worker};
use serde_json::Value;

use crate::config::{self, Config};
use crate::error::Error;
use crate::text::echo;

/// Owns the connections to workers.
pub(crate) struct Workers(BTreeMap<String, Connection>);

struct Connection {
    settings: config::Worker,
    worker: Worker,
    fetcher: Fetcher,
}

impl Workers {
    pub(crate) fn new(config: &Config) -> anyhow::Result<Self> {
        let connect = |(name, settings): (&String, _)| {
            let connection = Connection::new(config, settings);
            Ok((name.clone(), connection.with_context(|| format!("workers.{name}"))?))
        };
        config.workers.iter().map(connect).collect::<anyhow::Result<_>>().map(Self)
    }

    /// The `[workers]` entry called `name`.
    pub(crate) fn settings(&self, name: &str) -> Result<&config::Worker, Error> {
        Ok(&self.connection(name)?.settings)
    }

    /// Attaches to the worker called `name` with its configured token, and returns its envelope.
    pub(crate) async fn pull(&self, name: &str) -> Result<Bytes, Error> {
        let Connection { worker, fetcher, .. } = self.connection(name)?;
        let failed = |cause| Error::FetchFailed(format!("pulling from worker {name:?}: {cause}"));
        worker.pull(fetcher).await.map_err(failed)
    }

    fn connection(&self, name: &str) -> Result<&Connection, Error> {
        let unknown =
            || Error::InvalidRequest(format!("config has no `[workers]` entry {:?}", echo(name)));
        self.0.get(name).ok_or_else(unknown)
    }
}

impl Connection {
    fn new(config: &Config, settings: &config::Worker) -> anyhow::Result<Self> {
        let config::Worker { url, catalog, wire, token, options, .. } = settings.clone();
        let mut worker = Worker::new(&url, catalog, wire)?;
        if let Some(token) = token {
            worker = worker.token(token);
        }
        for (name, value) in options {
            let literal: Literal = match (value.as_i64(), value.as_f64(), value) {
                (Some(integer), ..) => integer.into(),
                (_, Some(float), _) => float.into(),
                (.., Value::Bool(flag)) => flag.into(),
                (.., Value::String(text)) => text.into(),
                (.., other) => other.to_string().into(),
            };
            worker = worker.option(name, literal);
        }
        let fetcher = Fetcher::new(config.import_policy(Some(&url)))?;
        Ok(Self { settings: settings.clone(), worker, fetcher })
    }
}
