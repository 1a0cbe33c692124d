//! `pubgate list`

use std::process::ExitCode;

use pubgate_openapi::{Code, Identity, Publication, is_sha256_hex};
use serde_json::json;

use super::Context;
use super::connect::Connect;
use super::failure::{code_of, is_unanswered};
use super::identity::{IdentityArgs, Namespace};
use super::output::{Activity, Text};
use crate::text::{short, size, time};

/// List the live publications of one namespace, or of all
///
/// A token with the admin action lists all of them, and one with read lists those that it may read.
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    namespace: Namespace,
    /// Also list those that have expired or were retired
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    identity: IdentityArgs,
    #[command(flatten)]
    connect: Connect,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> anyhow::Result<ExitCode> {
        let publications = self.find(cx).await?;
        cx.out.result(&json!({"publications": publications}), |text| {
            match publications.as_slice() {
                [] => text.line("No publications."),
                publications => describe(publications, text),
            }
        })?;
        Ok(ExitCode::SUCCESS)
    }

    /// Lists through the internal listener. Falls back to the public one if the token lacks `admin`,
    /// or if the internal listener is unknown or cannot be reached.
    async fn find(&self, cx: &Context) -> anyhow::Result<Vec<Publication>> {
        if !self.connect.knows_internal_listener(cx)? {
            return self.find_readable(cx).await;
        }
        let (admin, namespace) = (self.connect.admin(cx)?, self.namespace.get());
        let found = match self.all {
            true => self.identity.find_all(&admin, namespace).await,
            false => self.identity.find(&admin, namespace).await,
        };
        match found {
            Err(error) if code_of(&error) == Some(&Code::Forbidden) => self.find_readable(cx).await,
            Err(error) if is_unanswered(&error) => {
                let Ok(readable) = self.find_readable(cx).await else { return Err(error) };
                let warning = "warning: the internal listener cannot be reached, so this lists only what the token may read";
                cx.out.stderr(|text| text.line(warning));
                Ok(readable)
            }
            found => found,
        }
    }

    async fn find_readable(&self, cx: &Context) -> anyhow::Result<Vec<Publication>> {
        let namespace = self.namespace.get();
        let client = self.connect.client(cx)?;
        Ok(self
            .identity
            .pick(Activity::new("Listing").during(client.list(namespace, self.all)).await?))
    }
}

pub(super) fn describe(publications: &[Publication], text: &mut Text) {
    let headings = [
        "KEY",
        "NAMESPACE",
        "SCOPE",
        "REVISION",
        "VERSION",
        "WIRE",
        "STATE",
        "SIZE",
        "PUBLISHED",
        "BY",
        "HOSTED",
    ];
    let rows = publications.iter().map(|publication| {
        let Identity { namespace, revision, version, wire, .. } = &publication.identity;
        [
            short(&publication.key).into(),
            namespace.clone(),
            audience(&publication.identity),
            if is_sha256_hex(revision) {
                format!("{}...", short(revision))
            } else {
                revision.clone()
            },
            version.to_string(),
            wire.clone(),
            publication.state.to_string(),
            if publication.raw_size == 0 { "-".to_owned() } else { size(publication.raw_size) },
            time(publication.published_at),
            publication.published_by.clone().unwrap_or("-".into()),
            publication.hosted_as.map_or("-".into(), |sequence| format!("@{sequence}")),
        ]
    });
    text.table("", std::iter::once(headings.map(String::from)).chain(rows));
}

fn audience(Identity { scope, attachment, subject, .. }: &Identity) -> String {
    scope.clone().unwrap_or_else(|| {
        let (attachment, subject) =
            (attachment.as_deref().unwrap_or_default(), subject.as_deref().unwrap_or_default());
        format!("(attachment {} of {subject})", short(attachment))
    })
}
