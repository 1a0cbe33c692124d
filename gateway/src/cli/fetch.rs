//! `pubgate fetch`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, bail};
use pubgate_catalog::Wire;
use pubgate_client::Client;
use pubgate_openapi::{Current, HistoryEntry, Identity};

use super::Context;
use super::connect::Connect;
use super::failure::Usage;
use super::identity::{IdentityArgs, Namespace, is_live};
use super::outline::Outline;
use super::output::Activity;
use super::publish::without_url;
use super::save::Destination;
use crate::sources::CatalogFile;
use crate::text::attach::Instructions;
use crate::text::size;

/// Download a published catalog, verify it, and show or save it
///
/// With --scope alone, this is the scope's hosted catalog if it has one. That, or a publication
/// named by --revision, --version and --scope (or --attachment), needs only a token with the read
/// action. Otherwise the newest match is looked up on the internal listener, which needs an admin
/// token.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pubgate fetch shop --scope public
  pubgate fetch shop --scope public --revision r42 --version 7 -o shop.arrow")]
pub(super) struct Args {
    #[command(flatten)]
    namespace: Namespace,
    /// Save the envelope here; .zst or .gz compresses it, and - is stdout
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Show only the catalog objects whose names contain this, in any letter case
    #[arg(long = "match", value_name = "TEXT", conflicts_with = "output")]
    matching: Option<String>,
    #[command(flatten)]
    identity: IdentityArgs,
    #[command(flatten)]
    connect: Connect,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> anyhow::Result<ExitCode> {
        let namespace = self.namespace.required()?;
        let destination =
            self.output.as_deref().map(|path| Destination::new(cx, path)).transpose()?;
        let client = self.connect.client(cx)?;
        let activity = Activity::new("Fetching");
        let client = activity.watch(&client);
        let hosted = self.hosted(&client, namespace).await?;
        let (identity, descriptor, bytes) = match &hosted {
            Some((identity, Current { descriptor, .. })) => {
                let bytes = activity.during(client.download(descriptor)).await?;
                (identity.clone(), descriptor.clone(), bytes)
            }
            None => {
                let identity = self.publication(cx, &client, namespace).await?;
                let fetched = activity.during(client.fetch(&identity)).await?;
                let (descriptor, bytes) = fetched.with_context(|| {
                    format!("{identity} is not published; `pubgate list` shows what is")
                })?;
                (identity, descriptor, bytes)
            }
        };
        let hosted_as = hosted.map(|(_, current)| current.sequence);
        let mut result = without_url(&descriptor)?;
        if let Some(sequence) = hosted_as {
            result["hosted_as"] = sequence.into();
        }
        let verified = format!("{} with SHA-256 {}", size(bytes.len()), descriptor.sha256);
        let Some(destination) = destination else {
            let (wire, version) = (descriptor.wire.parse()?, descriptor.catalog_version);
            let file = CatalogFile { bytes, wire, version, diagnostics: None, locator: None };
            let outline = Outline::of(namespace, &file, self.matching.as_deref())?;
            if cx.out.json {
                result["catalog"] = serde_json::to_value(&outline)?;
            }
            let url = self.connect.readers_url(cx)?;
            let attach = identity.scope.as_ref().filter(|_| hosted_as.is_some()).map(|scope| {
                Instructions::new(url.as_str(), namespace, scope, outline.sample.as_ref())
            });
            cx.out.result(&result, |text| {
                let entry = hosted_as.map(|sequence| format!(", hosted as @{sequence}"));
                text.line(format_args!("Fetched {identity}{}", entry.unwrap_or_default()));
                text.line(format_args!("Verified {verified}"));
                text.line("");
                outline.describe(namespace, text);
                if let Some(attach) = &attach {
                    text.line("");
                    super::attach::describe(attach, text);
                }
            })?;
            return Ok(ExitCode::SUCCESS);
        };
        destination.write(cx, &bytes)?;
        if let Destination::File(path) = destination {
            result["output"] = path.display().to_string().into();
            cx.out.result(&result, |text| {
                text.line(format_args!("Saved {}: verified {verified}", path.display()))
            })?;
        }
        Ok(ExitCode::SUCCESS)
    }

    /// The scope's hosted catalog, if the flags name a scope and nothing else.
    async fn hosted(
        &self,
        client: &Client,
        namespace: &str,
    ) -> anyhow::Result<Option<(Identity, Current)>> {
        let Some(scope) = self.identity.scope_alone() else { return Ok(None) };
        let hosted = super::revisions::hosted(client, namespace, scope).await?;
        let Some(HistoryEntry { identity, sequence, .. }) = hosted.and_then(|hosted| hosted.entry)
        else {
            return Ok(None);
        };
        let entry = client.history_entry(namespace, scope, identity.validate()?, sequence).await?;
        Ok(Some((identity, entry.context("the hosted catalog has just been withdrawn")?)))
    }

    /// The publication that the flags name in full, or else the newest that matches them.
    async fn publication(
        &self,
        cx: &Context,
        client: &Client,
        namespace: &str,
    ) -> anyhow::Result<Identity> {
        match (&self.identity.revision, self.identity.version) {
            (Some(revision), Some(version)) if self.identity.has_audience() => {
                let identity =
                    self.identity.complete(namespace, revision, version, Wire::REFERENCE)?;
                self.on_any_wire(client, identity).await
            }
            _ => self.newest(cx, namespace).await,
        }
    }

    /// Without `--wire`, finds the wire on which `identity` is published. The reference wire is
    /// tried first, and then the others, newest first.
    async fn on_any_wire(&self, client: &Client, identity: Identity) -> anyhow::Result<Identity> {
        if self.identity.wire.is_none() {
            let others = Wire::all().rev().filter(|&wire| wire != Wire::REFERENCE);
            for wire in std::iter::once(Wire::REFERENCE).chain(others) {
                let mut candidate = identity.clone();
                candidate.wire = wire.to_string();
                if client.descriptor(&candidate).await?.is_some() {
                    return Ok(candidate);
                }
            }
        }
        Ok(identity)
    }

    async fn newest(&self, cx: &Context, namespace: &str) -> anyhow::Result<Identity> {
        const IN_FULL: &str = "give --revision, --version and --scope (or --attachment)";
        if !self.connect.knows_internal_listener(cx)? {
            bail!(Usage(format!("{IN_FULL}, or else --internal-url to look up the newest")));
        }
        let found = self.identity.find(&self.connect.admin(cx)?, Some(namespace)).await;
        let found = found
            .with_context(|| format!("cannot look up the newest publication (or {IN_FULL})"))?;
        // An attachment is private to its owner, so it is chosen only with `--attachment`.
        let wanted =
            |identity: &Identity| identity.scope.is_some() || self.identity.attachment.is_some();
        let mut live = found.into_iter().filter(is_live).map(|one| one.identity).filter(wanted);
        let Some(mut newest) = live.next() else {
            bail!("nothing that matches is published in {namespace}; `pubgate list` shows what is");
        };
        if let Some(other) = live.find(|other| other.scope != newest.scope) {
            let (one, other) = (newest.scope.unwrap_or_default(), other.scope.unwrap_or_default());
            bail!(Usage(format!(
                "{namespace} has several scopes, such as {one:?} and {other:?}; choose with --scope"
            )));
        }
        (newest.issuer, newest.subject) = (None, None);
        Ok(newest)
    }
}
