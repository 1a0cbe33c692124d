//! The flags that take a catalog from a live worker.

use anyhow::Context as _;
use pubgate_catalog::Wire;
use pubgate_client::fetch::{FetchPolicy, Fetcher};
use pubgate_client::pull::{Literal, Worker};
use url::Url;

use super::Context;
use super::failure::Usage;
use super::findings::Refusal;
use super::output::Activity;
use crate::config::parse_http_url;
use crate::sources::CatalogFile;

/// The name that messages use for a catalog that was pulled from a worker.
pub(super) const NAME: &str = "the worker's catalog";

#[derive(clap::Args)]
#[group(id = "worker")]
#[command(next_help_heading = "From a worker")]
pub(super) struct WorkerArgs {
    /// Take the catalog from this HTTP worker; PUBGATE_WORKER_TOKEN is its token, if it needs one
    #[arg(long, value_name = "URL", requires = "wire", value_parser = parse_http_url)]
    from_worker: Option<Url>,
    /// The name to attach it by [default: the namespace]
    #[arg(long, value_name = "NAME", requires = "from_worker")]
    catalog: Option<String>,
    /// An attach option; may be repeated. Put a number, true or false in "quotes" to send it as
    /// text
    #[arg(long, value_name = "NAME=VALUE", requires = "from_worker", value_parser = attach_option)]
    option: Vec<(String, Literal)>,
}

impl WorkerArgs {
    pub(super) fn is_given(&self) -> bool {
        self.from_worker.is_some()
    }

    pub(super) async fn pull(
        &self,
        cx: &Context,
        namespace: Option<&str>,
        wire: Option<Wire>,
        policy: FetchPolicy,
    ) -> anyhow::Result<CatalogFile> {
        let (url, wire) = self.from_worker.as_ref().zip(wire).context("give a file or a worker")?;
        let unnamed = || Usage("give --catalog, the name to attach the worker's catalog by".into());
        let worker =
            Worker::new(url, self.catalog.as_deref().or(namespace).ok_or_else(unnamed)?, wire)?;
        let options = self.option.iter().cloned();
        let mut worker = options.fold(worker, |worker, (name, value)| worker.option(name, value));
        if let Some(token) = cx.variable("PUBGATE_WORKER_TOKEN") {
            worker = worker.token(token);
        }
        let fetcher = Fetcher::new(policy.allow_http_host(url.host_str().unwrap_or_default()))?;
        let bytes = Activity::new("Asking the worker").during(worker.pull(&fetcher)).await?;
        Ok(CatalogFile::of_envelope(bytes, Some(wire))
            .map_err(|invalid| Refusal::of_invalid(NAME, &invalid))?)
    }
}

fn attach_option(text: &str) -> Result<(String, Literal), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write NAME=VALUE")?;
    let literal = serde_json::from_str(value)
        .map(Literal::Int)
        .or_else(|_| serde_json::from_str(value).map(Literal::Float))
        .or_else(|_| serde_json::from_str(value).map(Literal::Bool))
        .or_else(|_| serde_json::from_str(value).map(Literal::Text));
    Ok((name.into(), literal.unwrap_or_else(|_| value.into())))
}
