//! Reports a command's error, and chooses its exit status.

use std::process::ExitCode;

use pubgate_openapi::Code;
use serde::Serialize;

use super::Context;
use super::findings::Refusal;

/// A usage error that clap cannot detect. The exit status is 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Usage(pub(super) String);

#[derive(Serialize)]
struct Failure<'a> {
    error: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    code: Option<&'a Code>,
    #[serde(skip_serializing_if = "Option::is_none")]
    request_id: Option<&'a str>,
    #[serde(flatten)]
    refusal: Option<&'a Refusal>,
}

/// Explains `error` on stderr and, with `--json`, on stdout too.
pub(super) fn report(cx: &Context, error: &anyhow::Error) -> ExitCode {
    let message = format!("{error:#}");
    let refusal = error.downcast_ref::<Refusal>();
    let problem = error.downcast_ref::<pubgate_client::Error>().and_then(|error| error.problem());
    let code = problem.map(|problem| &problem.code).or(refusal.and(Some(&Code::InvalidCatalog)));
    cx.out.stderr(|text| {
        match refusal {
            Some(refusal) => refusal.describe(text),
            None => text.block(&format!("error: {message}")),
        }
        if let (Some(Code::Unauthenticated), Some(secret)) = (code, cx.signed_with.get()) {
            text.line(format_args!(
                "help: with no PUBGATE_TOKEN set, this command signed its own token with {secret}. \
                 Give it the gateway's --config or --data-dir, or set PUBGATE_TOKEN"
            ));
        }
    });
    let request_id = problem.map(|problem| problem.request_id.as_str());
    let _ = cx.out.result(&Failure { error: &message, code, request_id, refusal }, |_| ());
    if error.is::<Usage>() { ExitCode::from(2) } else { ExitCode::FAILURE }
}

/// The gateway's error code, if `error` is from a call that the gateway refused.
pub(super) fn code_of(error: &anyhow::Error) -> Option<&Code> {
    Some(&error.downcast_ref::<pubgate_client::Error>()?.problem()?.code)
}

/// Whether `error` is from a call that the gateway never answered.
pub(super) fn is_unanswered(error: &anyhow::Error) -> bool {
    error.downcast_ref::<pubgate_client::Error>().is_some_and(|error| {
        error.kind() == pubgate_client::ErrorKind::Unavailable && error.problem().is_none()
    })
}
