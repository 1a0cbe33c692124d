//! `pubgate invalidate`

use std::process::ExitCode;

use anyhow::bail;
use clap::ArgGroup;
use futures::{StreamExt, TryStreamExt, stream};
use pubgate_client::Admin;
use pubgate_openapi::{Code, is_sha256_hex};
use serde::Serialize;
use serde_json::json;

use super::Context;
use super::connect::Connect;
use super::failure::{Usage, code_of};
use super::identity::{IdentityArgs, Namespace, is_live};
use super::output::Activity;
use crate::store::CONCURRENT_CALLS;
use crate::text::{counted, short};

/// Retire a publication, so that it is built again
///
/// Only the generation that is live now is retired, never a newer one. URLs that were handed out
/// keep working until they expire.
#[derive(clap::Args)]
#[command(group = ArgGroup::new("which").args(["key", "scope", "attachment", "revision", "version", "wire", "profiles", "all"]).multiple(true).required(true))]
#[command(after_help = "Examples:
  pubgate invalidate shop --key 3f9a1c
  pubgate invalidate shop --scope public --revision r42
  pubgate invalidate shop --all")]
pub(super) struct Args {
    #[command(flatten)]
    namespace: Namespace,
    /// The publication's key, or its first digits, as `pubgate list` shows
    #[arg(long, value_name = "HEX", value_parser = key)]
    key: Option<String>,
    /// Retire only this generation [default: the live one]
    #[arg(long, value_name = "ID", requires = "key")]
    manifest_id: Option<String>,
    /// Retire every match, when there are several
    #[arg(long)]
    all: bool,
    /// Also remove the history entries that hold the same envelope
    #[arg(long)]
    withdraw: bool,
    #[command(flatten)]
    identity: IdentityArgs,
    #[command(flatten)]
    connect: Connect,
}

#[derive(Serialize)]
struct InvalidateResult {
    key: String,
    manifest_id: String,
    invalidated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    withdrawn: Option<u64>,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> anyhow::Result<ExitCode> {
        let namespace = self.namespace.required()?;
        let admin = self.connect.admin(cx)?;
        let generations = match (&self.key, &self.manifest_id) {
            (Some(key), Some(id)) if is_sha256_hex(key) => vec![(key.clone(), id.clone())],
            _ => self.find(cx, &admin, namespace).await?,
        };
        let activity = Activity::new("Invalidating");
        let count = activity.counter();
        let retire = async |(key, manifest_id): (String, String)| {
            let (invalidated, withdrawn) = if self.withdraw {
                let reply = admin.withdraw(namespace, &key, &manifest_id).await?;
                (reply.invalidated, reply.withdrawn)
            } else {
                (admin.invalidate(namespace, &key, &manifest_id).await?, None)
            };
            count(1);
            anyhow::Ok(InvalidateResult { key, manifest_id, invalidated, withdrawn })
        };
        // Withdraw one at a time, because concurrent writes to one history would conflict.
        let concurrency = if self.withdraw { 1 } else { CONCURRENT_CALLS };
        let results: Vec<_> =
            stream::iter(generations).map(retire).buffered(concurrency).try_collect().await?;
        drop(activity);
        cx.out.result(&json!({"results": results}), |text| {
            for InvalidateResult { key, manifest_id, invalidated, withdrawn } in &results {
                let outcome = if *invalidated { "Invalidated" } else { "No longer live:" };
                let withdrawn = withdrawn
                    .map(|count| format!("; withdrew {}", counted(count, "history entry")));
                let (key, withdrawn) = (short(key), withdrawn.unwrap_or_default());
                text.line(format_args!("{outcome} {key}, generation {manifest_id}{withdrawn}"));
            }
        })?;
        Ok(ExitCode::SUCCESS)
    }

    /// The key and the `manifest_id` of each matching publication.
    async fn find(
        &self,
        cx: &Context,
        admin: &Admin,
        namespace: &str,
    ) -> anyhow::Result<Vec<(String, String)>> {
        let by_key = match &self.key {
            Some(key) => Some(admin.with_key(namespace, key).await.map_err(anyhow::Error::from)),
            None => None,
        };
        // A gateway of release 0.1.0 cannot look a key up.
        let is_understood = |found: &anyhow::Result<_>| {
            found.as_ref().err().and_then(code_of) != Some(&Code::InvalidRequest)
        };
        let mut found = match by_key.filter(is_understood) {
            Some(found) => self.identity.pick(found?),
            None => self.identity.find_all(admin, Some(namespace)).await?,
        };
        let prefix = self.key.as_deref().unwrap_or_default();
        // A retired publication may still have history entries to withdraw.
        found.retain(|one| one.key.starts_with(prefix) && (is_live(one) || self.withdraw));
        if found.is_empty() {
            bail!(
                "no live publication of {namespace} matches; `pubgate list {namespace}` shows them"
            );
        }
        if found.len() > 1 && !self.all {
            cx.out.stderr(|text| super::list::describe(&found, text));
            bail!(Usage(format!(
                "{} publications match; choose one with --key, or give --all",
                found.len()
            )));
        }
        let generation = |id| self.manifest_id.clone().unwrap_or(id);
        Ok(found.into_iter().map(|one| (one.key, generation(one.manifest_id))).collect())
    }
}

fn key(text: &str) -> Result<String, &'static str> {
    let is_key =
        (4..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_key { Ok(text.to_lowercase()) } else { Err("a key is 64 hex digits; give 4 or more") }
}
