//! `pubgate revoke`

use std::process::ExitCode;

use anyhow::ensure;
use clap::ArgGroup;
use pubgate_openapi::{Revocation, RevokeRequest, make};

use super::Context;
use super::connect::Connect;
use crate::config::OWN_ISSUER;
use crate::text::time;

/// Revoke a token or a subject's tokens on every replica, and list what is revoked
///
/// The token that runs this needs the admin action on every namespace (*).
#[derive(clap::Args)]
#[command(group = ArgGroup::new("which").args(["id", "subject"]))]
#[command(after_help = "Examples:
  pubgate revoke --subject shop-worker
  pubgate revoke --id 3f9a1c0e5b7d2468
  pubgate revoke")]
pub(super) struct Args {
    /// One token's id: its jti claim, which `pubgate token --json` prints
    #[arg(long)]
    id: Option<String>,
    /// Revoke all of this subject's tokens. Tokens that are issued later still work
    #[arg(long)]
    subject: Option<String>,
    /// The tokens' issuer [default: pubgate]
    #[arg(long, requires = "which")]
    issuer: Option<String>,
    /// Undo the revocation
    #[arg(long, requires = "which")]
    undo: bool,
    #[command(flatten)]
    connect: Connect,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> anyhow::Result<ExitCode> {
        let (admin, Self { id, subject, issuer, undo, .. }) = (self.connect.admin(cx)?, self);
        if undo {
            let issuer = issuer.as_deref().unwrap_or(OWN_ISSUER);
            let is_meant =
                |it: &Revocation| (&*it.issuer, &it.id, &it.subject) == (issuer, &id, &subject);
            ensure!(
                admin.revocations().await?.revocations.iter().any(is_meant),
                "there is no such revocation to undo; `pubgate revoke` lists them"
            );
        }
        let all = match (&id, &subject) {
            (None, None) => admin.revocations().await?,
            _ => admin.revoke(&make!(RevokeRequest { issuer, id, subject, undo })).await?,
        };
        cx.out.result(&all, |text| {
            if all.revocations.is_empty() {
                return text.line("Nothing is revoked.");
            }
            let or_dash = |text: &Option<String>| text.clone().unwrap_or("-".into());
            let rows = all.revocations.iter().map(
                |Revocation { issuer, id, subject, revoked_at, revoked_by, .. }| {
                    [
                        issuer.clone(),
                        or_dash(id),
                        or_dash(subject),
                        time(*revoked_at),
                        revoked_by.clone(),
                    ]
                },
            );
            let headings = ["ISSUER", "TOKEN", "SUBJECT", "REVOKED", "BY"].map(String::from);
            text.table("", std::iter::once(headings).chain(rows));
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
