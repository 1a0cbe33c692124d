//! `pubgate publish`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context as _;
use pubgate_catalog::Severity;
use pubgate_client::fetch::Fetcher;
use pubgate_client::pull::{Literal, Worker};
use pubgate_openapi::{Descriptor, Identity, Published};
use serde_json::Value;
use url::Url;

use super::Context;
use super::connect::Connect;
use super::findings::{Message, Refusal};
use super::identity::{self, IdentityArgs};
use super::output::Activity;
use super::source::{self, SourceArgs};
use crate::config::parse_http_url;
use crate::sources::CatalogFile;
use crate::text::{contents, size, time};

/// Publish a catalog from a file or a live worker
///
/// The version and the wire come from the catalog, and the revision defaults to its SHA-256.
/// Publishing the same catalog again changes nothing.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pubgate publish shop.toml --namespace shop --scope public
  pubgate publish --from-worker http://127.0.0.1:8080 --wire vgi.v2/2.2 -n shop --scope public")]
pub(super) struct Args {
    #[arg(value_name = "SOURCE", help = source::HELP, required_unless_present = "from_worker", conflicts_with = "worker")]
    file: Option<PathBuf>,
    /// The namespace to publish in
    #[arg(short, long, value_parser = identity::namespace)]
    namespace: String,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    identity: IdentityArgs,
    #[command(flatten)]
    worker: WorkerArgs,
    #[command(flatten)]
    connect: Connect,
}

#[derive(clap::Args)]
#[group(id = "worker")]
#[command(next_help_heading = "From a worker")]
struct WorkerArgs {
    /// Take the catalog from this HTTP worker; PUBGATE_WORKER_TOKEN is its token, if it needs one
    #[arg(long, value_name = "URL", requires = "wire", value_parser = parse_http_url)]
    from_worker: Option<Url>,
    /// The name to attach it by [default: the namespace]
    #[arg(long, value_name = "NAME")]
    catalog: Option<String>,
    /// An attach option; may be repeated. Put a number, true or false in "quotes" to send it as
    /// text
    #[arg(long, value_name = "NAME=VALUE", value_parser = attach_option)]
    option: Vec<(String, Literal)>,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> anyhow::Result<ExitCode> {
        self.identity.require_audience()?;
        let client = self.connect.client(cx)?;
        let (name, file) = match &self.file {
            Some(path) => {
                (path.display().to_string(), self.source.read(cx, path, self.identity.wire)?)
            }
            None => ("the worker's catalog".into(), self.pull(cx).await?),
        };
        self.source.enforce(&name, &file)?;
        let identity =
            self.identity.complete(&self.namespace, &file.sha256(), file.version, file.wire)?;
        self.identity.require_version(&name, file.version)?;

        let activity = Activity::new("Publishing");
        let client = activity.watch(&client);
        let published = activity.during(client.publish(&identity, file.bytes)).await;
        let published = published.map_err(|error| Refusal::of_call(&name, error))?;
        let located =
            file.diagnostics.map(|diagnostics| Message::of_diagnostics(&name, &diagnostics));
        report(cx, &name, &identity, &published, located)
    }

    async fn pull(&self, cx: &Context) -> anyhow::Result<CatalogFile> {
        let WorkerArgs { from_worker, catalog, option } = &self.worker;
        let (url, wire) =
            from_worker.as_ref().zip(self.identity.wire).context("give a file or a worker")?;
        let worker = Worker::new(url, catalog.as_ref().unwrap_or(&self.namespace), wire)?;
        let mut worker =
            option.iter().cloned().fold(worker, |worker, (name, value)| worker.option(name, value));
        if let Some(token) = cx.variable("PUBGATE_WORKER_TOKEN") {
            worker = worker.token(token);
        }
        let host = url.host_str().unwrap_or_default();
        let fetcher = Fetcher::new(self.connect.fetch_policy(cx)?.allow_http_host(host))?;
        let bytes = Activity::new("Asking the worker").during(worker.pull(&fetcher)).await?;
        Ok(CatalogFile::of_envelope(bytes, Some(wire))
            .map_err(|invalid| Refusal::of_invalid("the worker's catalog", &invalid))?)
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

/// A descriptor as JSON, without its URL. Anyone who has the URL can download the object, and
/// output often ends up in logs.
pub(super) fn without_url(descriptor: &Descriptor) -> anyhow::Result<Value> {
    let mut json: serde_json::Map<_, _> =
        serde_json::from_value(serde_json::to_value(descriptor)?)?;
    json.remove("url");
    json.remove("expires_at");
    Ok(json.into())
}

/// Prints the outcome of publishing `name`. If the identity already holds another envelope the
/// command fails, because readers will not get what was sent. `located` has the warnings with their
/// line numbers, if the catalog was built from a source.
pub(super) fn report(
    cx: &Context,
    name: &str,
    identity: &Identity,
    published: &Published,
    located: Option<Vec<Message>>,
) -> anyhow::Result<ExitCode> {
    let Published { descriptor, created, diverged, .. } = published;
    let reported = |finding| Message::reported(name, Severity::Warning, finding);
    let warnings = located.unwrap_or_else(|| published.warnings.iter().map(reported).collect());
    cx.out.stderr(|text| Message::describe_all(&warnings, text));

    let mut result = without_url(descriptor)?;
    result["identity"] = serde_json::to_value(identity)?;
    result["warnings"] = serde_json::to_value(&warnings)?;
    (result["created"], result["diverged"]) = ((*created).into(), (*diverged).into());
    cx.out.result(&result, |text| {
        let outcome = if *created { "Published" } else { "Already published:" };
        text.line(format_args!("{outcome} {identity}"));
        let sizes =
            format!("{}, stored as {}", size(descriptor.raw_size), size(descriptor.stored_size));
        let rows = [
            ("contents", contents(&descriptor.counts)),
            ("size", sizes),
            ("sha256", descriptor.sha256.clone()),
            ("key", descriptor.key.clone()),
            ("manifest id", descriptor.manifest_id.clone()),
            ("kept until", time(descriptor.retain_until)),
        ];
        text.table("  ", rows.map(|(label, value)| [label.into(), value]));
    })?;
    if *diverged {
        cx.out.stderr(|text| {
            text.line(format_args!(
                "error: that publication differs from {name}, and stays as it is. Give a new \
                 --revision, or `pubgate invalidate` it first"
            ));
        });
    }
    Ok(super::exit_status(!diverged))
}
