//! `pubgate token`

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context as _;
use chrono::{SubsecRound, Utc};
use clap::builder::NonEmptyStringValueParser;
use serde_json::json;

use super::Context;
use crate::auth;
use crate::config::{Action, Grant, Pattern};

/// Print a token signed with auth.secret
#[derive(clap::Args)]
#[command(after_help = "Example:
  export PUBGATE_TOKEN=$(pubgate token --subject ci --namespace shop --actions read,publish)")]
pub(super) struct Args {
    /// Who will hold the token, as audit lines show it
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    subject: String,
    /// The namespaces that it may access; a trailing * matches a prefix
    #[arg(short, long, required = true, value_delimiter = ',', value_parser = Pattern::of_namespaces)]
    namespace: Vec<Pattern>,
    /// What it may do there, separated by commas
    #[arg(long, required = true, value_delimiter = ',', ignore_case = true)]
    actions: Vec<Action>,
    /// A shared scope that it may access; may be repeated, and a trailing * matches a prefix
    #[arg(long, default_value = "*", value_parser = Pattern::of_text)]
    scope: Vec<Pattern>,
    /// Allow no shared scope, only the holder's own attachments
    #[arg(long, conflicts_with = "scope")]
    attachments_only: bool,
    /// How long it lasts, such as 15m or 30d
    #[arg(long, default_value = "1h", value_name = "DURATION", value_parser = lifetime)]
    ttl: Duration,
}

impl Args {
    pub(super) fn run(self, cx: &Context) -> anyhow::Result<ExitCode> {
        let config = cx.config()?;
        let is_new = config.existing_secret()?.is_none();
        let secret = config.secret()?.context(
            "there is no secret to sign with; set auth.secret, as PUBGATE_AUTH__SECRET or in --config",
        )?;
        if is_new {
            let path = config.secret_path();
            cx.out.stderr(|text| {
                text.line(format_args!(
                    "note: generated {}; only a gateway that uses this file accepts the token",
                    path.display()
                ));
            });
        }
        let scopes = if self.attachments_only { Vec::new() } else { self.scope };
        let grant =
            |namespace| Grant { namespace, actions: self.actions.clone(), scopes: scopes.clone() };
        let grants: Vec<_> = self.namespace.into_iter().map(grant).collect();
        let now = Utc::now();
        let expires_at = (now + self.ttl).trunc_subsecs(0);
        let id = auth::token_id();
        let token = auth::mint(&secret, &id, &self.subject, &grants, now, expires_at)?;
        let result = json!({"token": token, "id": id, "subject": self.subject, "expires_at": expires_at, "grants": grants});
        cx.out.result(&result, |text| text.line(&token))?;
        Ok(ExitCode::SUCCESS)
    }
}

fn lifetime(text: &str) -> Result<Duration, String> {
    let lifetime = crate::config::parse_duration(text)?;
    if lifetime.as_secs() == 0 { Err("a token lasts 1s or longer".into()) } else { Ok(lifetime) }
}
