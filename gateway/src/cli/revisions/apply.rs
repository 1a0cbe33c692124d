//! `pubgate apply`

use std::process::ExitCode;

use anyhow::{bail, ensure};
use pubgate_client::ErrorKind;
use pubgate_openapi::{Code, HistoryEntry, Identity, Plan, Problem, is_sha256_hex};
use serde_json::json;

use super::find::{Finder, Found};
use super::steps::{self, Allow};
use crate::cli::Context;
use crate::cli::connect::Connect;
use crate::cli::identity::{self, IdentityArgs};
use crate::cli::output::Activity;

/// Make a published revision current, or roll back to an older one
///
/// It plans against what is current, and applies that plan unless a tightening or breaking step is
/// not allowed (exit 3) or someone else applied meanwhile (exit 1). In those two cases nothing is
/// written.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pubgate apply shop.toml -n shop --scope public
  pubgate apply r42 -n shop --scope public --allow drop_view:main.open_orders
  pubgate apply @3 -n shop --scope public")]
pub(in crate::cli) struct Args {
    /// A revision, a history entry (@3), or a file that was published with the same flags
    #[arg(value_name = "CATALOG", required_unless_present = "revision")]
    catalog: Option<String>,
    /// The namespace to apply in
    #[arg(short, long, value_parser = identity::namespace)]
    namespace: String,
    #[command(flatten)]
    allow: Allow,
    /// Apply only if the history is still at this sequence number, as `pubgate plan` gave it
    #[arg(long, value_name = "N")]
    expected_sequence: Option<u64>,
    /// Apply only if the contents have this digest, as `pubgate plan` gave it
    #[arg(long, value_name = "HEX", value_parser = digest)]
    sha256: Option<String>,
    #[command(flatten)]
    identity: IdentityArgs,
    #[command(flatten)]
    connect: Connect,
}

impl Args {
    pub(in crate::cli) async fn run(self, cx: &Context) -> anyhow::Result<ExitCode> {
        let finder =
            Finder::new(cx, &self.connect, &self.namespace, self.identity.scope.as_deref())?;
        let found = finder.find(self.catalog.as_deref(), &self.identity).await?;
        let identity = finder.identity(&found, &self.identity)?;
        let mut plan = Activity::new("Planning").during(plan(&finder, &found, &identity)).await?;
        plan.sha256 = self.sha256.clone().or(plan.sha256);
        plan.expected_sequence = self.expected_sequence.or(plan.expected_sequence);

        // Do nothing if this is already current, so that a repeated deploy does not push older
        // entries out of the history.
        let wire = identity.validate()?;
        let history = finder.history(Some(wire)).await?;
        let current = history.entries.iter().find(|entry| Some(entry.sequence) == history.current);
        let is_as_expected = |entry: &&HistoryEntry| {
            entry.identity == identity
                && Some(&entry.sha256) == plan.sha256.as_ref()
                && plan.expected_sequence.is_some_and(|n| entry.sequence.wrapping_sub(n) <= 1)
        };
        if let Some(entry) = current.filter(is_as_expected) {
            return self.report(cx, entry, &plan, false);
        }

        if history.entries.is_empty()
            && let Some(warning) = finder.first_plan_warning(wire).await?
        {
            cx.out.stderr(|text| text.line(warning));
        }
        self.allow.warn_of_unused(cx, &plan);
        let applying = finder.client.apply(&identity, &plan, &self.allow.ids);
        match Activity::new("Applying").during(applying).await {
            // The gateway answers a repeated apply with the entry that it made the first time.
            Ok(entry) if entry.sequence < history.sequence => bail!(
                "nothing was applied: this plan was applied as @{}, and the history has moved on \
                 since; plan again",
                entry.sequence
            ),
            Ok(entry) => self.report(cx, &entry, &plan, true),
            Err(error) => match error.problem().filter(|problem| !problem.blockers.is_empty()) {
                Some(problem) => report_refusal(cx, problem),
                None => Err(error.into()),
            },
        }
    }

    fn report(
        &self,
        cx: &Context,
        entry: &HistoryEntry,
        plan: &Plan,
        applied: bool,
    ) -> anyhow::Result<ExitCode> {
        let mut result = serde_json::to_value(entry)?;
        (result["applied"], result["steps"]) = (applied.into(), serde_json::to_value(&plan.steps)?);
        cx.out.result(&result, |text| {
            if applied {
                steps::describe(plan, &self.allow.ids, text);
            }
            let outcome = if applied { "Applied as" } else { "Already current as" };
            text.line(format_args!("{outcome} @{}: {}", entry.sequence, entry.identity));
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

async fn plan(finder: &Finder<'_>, found: &Found, identity: &Identity) -> anyhow::Result<Plan> {
    let planned = match found {
        Found::Entry(entry) => finder.client.plan_rollback(entry).await,
        Found::File { .. } | Found::Published(_) => finder.client.plan(identity).await,
    };
    let Found::File { name, file } = found else { return Ok(planned?) };
    if planned.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotPublished) {
        bail!(
            "{name} is not published as {identity}; run `pubgate publish` with the same flags first"
        );
    }
    let plan = planned?;
    ensure!(
        plan.sha256 == Some(file.sha256()),
        "{name} differs from what is published as {identity}; publish it under a new --revision"
    );
    Ok(plan)
}

fn report_refusal(cx: &Context, problem: &Problem) -> anyhow::Result<ExitCode> {
    let Problem { code, detail, request_id, blockers, .. } = problem;
    let result = json!({
        "applied": false, "error": detail, "code": code, "request_id": request_id, "blockers": blockers,
    });
    cx.out.result(&result, |text| {
        for blocker in blockers {
            match &blocker.step {
                Some(step) => steps::describe_step(step, "  (blocked)", text),
                None => text.line(format_args!("{:<10}  {}", "stale", blocker.message)),
            }
        }
        text.line("");
        steps::describe_remedy(blockers.iter().filter_map(|blocker| blocker.id.as_ref()), text);
    })?;
    let is_blocked = *code == Code::PlanBlocked;
    let why = if is_blocked { "the plan is blocked" } else { "the plan is stale, so plan again" };
    cx.out.stderr(|text| text.line(format_args!("error: nothing was applied: {why}")));
    Ok(if is_blocked { super::blocked() } else { ExitCode::FAILURE })
}

fn digest(text: &str) -> Result<String, &'static str> {
    is_sha256_hex(text).then(|| text.to_ascii_lowercase()).ok_or("a digest is 64 hex digits")
}
