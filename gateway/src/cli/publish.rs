//! `pubgate publish`

use std::path::PathBuf;
use std::process::ExitCode;

use pubgate_catalog::Severity;
use pubgate_openapi::{Descriptor, Identity, Published};
use serde_json::Value;

use super::Context;
use super::connect::Connect;
use super::findings::{Message, Refusal};
use super::identity::{self, IdentityArgs};
use super::output::Activity;
use super::source::{self, SourceArgs};
use super::worker::{self, WorkerArgs};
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

impl Args {
    pub(super) async fn run(self, cx: &Context) -> anyhow::Result<ExitCode> {
        self.identity.require_audience()?;
        let client = self.connect.client(cx)?;
        let (name, file) = match &self.file {
            Some(path) => {
                (path.display().to_string(), self.source.read(cx, path, self.identity.wire)?)
            }
            None => {
                let (wire, policy) = (self.identity.wire, self.connect.fetch_policy(cx)?);
                let pulled = self.worker.pull(cx, Some(&self.namespace), wire, policy);
                (worker::NAME.into(), pulled.await?)
            }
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

/// Prints the outcome of publishing `name`. The command fails if a different envelope is already
/// published under the identity, because readers will not get the one that was sent. `located` has
/// the warnings with their line numbers, if the catalog was built from a source.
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
