//! The workers named in the settings. The gateway connects only to their configured URLs, and
//! follows their pointers only to `import.allowed_prefixes`.

mod forward;
mod headers;
mod payload;
mod public_url;

use std::collections::BTreeMap;

use anyhow::Context;
use bytes::Bytes;
use pubgate_catalog::Wire;
use pubgate_client::fetch::Fetcher;
use pubgate_client::pull::{Literal, Worker};
use serde_json::Value;

pub(crate) use self::forward::{Call, Upstream, WorkerReply};
pub(crate) use self::payload::Payload;
pub(crate) use self::public_url::{METADATA_PATH, PublicUrl};
use crate::config::{self, Config};
use crate::error::Error;
use crate::text::echo;

/// Owns the connections to workers.
pub(crate) struct Workers(BTreeMap<String, Connection>);

struct Connection {
    settings: config::Worker,
    /// `None` for a worker that is only proxied.
    worker: Option<Worker>,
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

    /// Attaches to the worker called `name` with its configured token. Returns the scope and the
    /// wire to publish in, and the envelope.
    pub(crate) async fn pull(&self, name: &str) -> Result<(String, Wire, Bytes), Error> {
        let Connection { settings, worker, fetcher } = self.connection(name)?;
        let (Some(worker), Some((_, scope, wire))) = (worker, settings.pull()) else {
            return Err(Error::InvalidRequest(format!(
                "worker {name:?} is only proxied; to pull from it, give its entry `catalog`, `scope` and `wire`"
            )));
        };
        let failed = |cause| Error::FetchFailed(format!("pulling from worker {name:?}: {cause}"));
        Ok((scope.to_owned(), wire, worker.pull(fetcher).await.map_err(failed)?))
    }

    fn connection(&self, name: &str) -> Result<&Connection, Error> {
        let unknown =
            || Error::InvalidRequest(format!("config has no `[workers]` entry {:?}", echo(name)));
        self.0.get(name).ok_or_else(unknown)
    }
}

impl Connection {
    fn new(config: &Config, settings: &config::Worker) -> anyhow::Result<Self> {
        let config::Worker { url, token, options, .. } = settings.clone();
        let fetcher = Fetcher::new(config.import_policy(Some(&url)))?;
        let Some((catalog, _, wire)) = settings.pull() else {
            return Ok(Self { settings: settings.clone(), worker: None, fetcher });
        };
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
        Ok(Self { settings: settings.clone(), worker: Some(worker), fetcher })
    }
}
