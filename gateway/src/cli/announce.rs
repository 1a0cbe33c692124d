//! What `pubgate serve` prints once it is ready: its addresses, and a command to try for each
//! catalog that it warmed.

use pubgate_openapi::Identity;
use serde::Serialize;
use serde_json::json;

use super::Context;
use super::output::Text;
use super::shell::{fetch_command, polars_command};
use crate::config::Config;
use crate::maintenance::{Deployment, Warmed};
use crate::server::Gateway;
use crate::text::attach::Instructions;

#[derive(Serialize)]
struct PublishedCatalog<'a> {
    identity: &'a Identity,
    /// The shell command that downloads, verifies and shows the catalog.
    command: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    hosted: Option<HostedCatalog>,
}

#[derive(Serialize)]
struct HostedCatalog {
    sequence: u64,
    attach: Instructions,
    /// The shell command that attaches the catalog with vgi-polars, and shows some rows.
    command: String,
}

#[derive(Serialize)]
struct BlockedCatalog<'a> {
    identity: &'a Identity,
    blockers: &'a [String],
}

pub(super) fn announce(
    cx: &Context,
    config: &Config,
    gateway: &Gateway,
    warmed: &[Warmed],
) -> anyhow::Result<()> {
    let trimmed = |url: &url::Url| url.as_str().trim_end_matches('/').to_owned();
    let (public, internal) = (trimmed(gateway.public_url()), trimmed(gateway.internal_url()));
    let named = config.urls.base.as_ref().filter(|_| config.server.tls.is_some());
    let url = named.map_or_else(|| public.clone(), trimmed);

    let (mut published, mut blocked) = (Vec::new(), Vec::new());
    for Warmed { identity, deployment } in warmed {
        let hosted = match deployment {
            None => None,
            Some(Deployment::Hosted { sequence, sample }) => {
                let (namespace, scope) =
                    (&identity.namespace, identity.scope.as_deref().unwrap_or_default());
                let attach = Instructions::new(&url, namespace, scope, sample.as_ref());
                let command = polars_command(cx, config, namespace, scope, &attach);
                Some(HostedCatalog { sequence: *sequence, attach, command })
            }
            Some(Deployment::Blocked(blockers)) => {
                blocked.push(BlockedCatalog { identity, blockers });
                continue;
            }
        };
        let command = fetch_command(cx, config, &url, identity);
        published.push(PublishedCatalog { identity, command, hosted });
    }

    let result = json!({"public_url": public, "internal_url": internal, "warmed": published, "blocked": blocked});
    cx.out.result(&result, |text| {
        text.line(format_args!("pubgate {} is ready", env!("CARGO_PKG_VERSION")));
        let rows = [
            ["public".into(), public.clone(), format!("API docs at {public}/docs")],
            ["internal".into(), internal.clone(), format!("console at {internal}/console")],
        ];
        text.table("  ", rows);
        let needs = if cx.variable("PUBGATE_AUTH__SECRET").is_some() {
            " (where PUBGATE_AUTH__SECRET or PUBGATE_TOKEN is set)"
        } else if config.auth.secret.is_none() && !config.auth.issuers.is_empty() {
            " (where PUBGATE_TOKEN is set)"
        } else {
            ""
        };
        published.iter().for_each(|one| one.describe(needs, text));
        blocked.iter().for_each(|one| one.describe(text));
    })
}

impl PublishedCatalog<'_> {
    fn describe(&self, needs: &str, text: &mut Text) {
        let namespace = &self.identity.namespace;
        text.line("");
        let Some(HostedCatalog { attach, command, .. }) = &self.hosted else {
            text.line(format_args!(
                "{namespace} is published. To download, verify and show it{needs}:"
            ));
            return text.line(format_args!("  {}", self.command));
        };
        text.line(format_args!("{namespace} is hosted at {}", attach.location));
        text.line("");
        text.line(format_args!(
            "To read it with Polars (pip install 'vgi-polars[http]'), from this directory{needs}:"
        ));
        text.line(format_args!("  {command}"));
        text.line("To attach it in DuckDB:");
        text.line(format_args!("  {}", attach.duckdb));
        text.line("To see its tables and columns:");
        text.line(format_args!("  {}", self.command));
    }
}

impl BlockedCatalog<'_> {
    fn describe(&self, text: &mut Text) {
        const SHOWN: usize = 20;
        text.line("");
        text.line(format_args!(
            "{} was not deployed, so readers see what they saw before. To accept the change, add to its [[warm]] entry:",
            self.identity.namespace
        ));
        let shown = &self.blockers[..self.blockers.len().min(SHOWN)];
        text.line(format_args!("  allow = {}", json!(shown)));
        if self.blockers.len() > SHOWN {
            text.line("`pubgate plan` lists the other steps.");
        }
    }
}
