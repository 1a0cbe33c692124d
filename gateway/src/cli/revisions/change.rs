//! What `apply` and `deploy` have in common: their flags, the apply itself and its outcomes.

use std::process::ExitCode;

use anyhow::ensure;
use pubgate_openapi::{Blocker, Code, HistoryEntry, Identity, Plan, Problem, Step, is_sha256_hex};
use serde::{Serialize, Serializer};

use super::find::Finder;
use super::scope::Scope;
use super::steps;
use crate::cli::Context;
use crate::cli::allow::Allow;
use crate::cli::connect::Connect;
use crate::cli::identity::{self, IdentityArgs};
use crate::cli::output::Activity;
use crate::cli::source::SourceArgs;
use crate::error::Error;

#[derive(clap::Args)]
pub(super) struct Change {
    /// The catalog's namespace, which is the name that readers attach it by
    #[arg(short, long, value_parser = identity::namespace)]
    pub(super) namespace: String,
    #[command(flatten)]
    pub(super) allow: Allow,
    /// Apply only if the history is still at this sequence number, as `pubgate plan` gave it
    #[arg(long, value_name = "N")]
    expected_sequence: Option<u64>,
    /// Apply only if the contents have this digest, as `pubgate plan` gave it
    #[arg(long, value_name = "HEX", value_parser = digest)]
    sha256: Option<String>,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    pub(super) identity: IdentityArgs,
    #[command(flatten)]
    pub(super) connect: Connect,
}

/// The result of a successful `apply` or `deploy`: the entry that is now current.
#[derive(Serialize)]
pub(super) struct Outcome {
    #[serde(flatten)]
    pub(super) entry: HistoryEntry,
    /// False if the entry was already current, so nothing was applied.
    pub(super) applied: bool,
    #[serde(rename = "steps", serialize_with = "only_steps")]
    pub(super) plan: Plan,
}

/// A blocked or stale plan.
#[derive(Serialize)]
pub(super) struct RefusedPlan {
    applied: bool,
    error: String,
    code: Code,
    /// `None` if the refusal was predicted locally, without calling the gateway.
    #[serde(skip_serializing_if = "Option::is_none")]
    request_id: Option<String>,
    blockers: Vec<Blocker>,
}

impl Change {
    pub(super) fn finder<'a>(&'a self, cx: &'a Context) -> anyhow::Result<Finder<'a>> {
        let scope = self.identity.scope.as_deref();
        Ok(Finder::new(cx, &self.connect, &self.namespace, scope)?.with_source_args(&self.source))
    }

    /// Overrides the plan's digest and expected sequence with `--sha256` and `--expected-sequence`,
    /// where those were given.
    pub(super) fn bind(&self, mut plan: Plan) -> Plan {
        plan.sha256 = self.sha256.clone().or(plan.sha256);
        plan.expected_sequence = self.expected_sequence.or(plan.expected_sequence);
        plan
    }

    /// Predicts whether the gateway would refuse `plan` as stale or blocked, assuming that it
    /// computes the same plan.
    pub(super) fn foresee_refusal(&self, plan: &Plan) -> Option<RefusedPlan> {
        let (sha256, allow) = (self.sha256.as_deref(), &self.allow.steps(plan));
        let error = Error::of_plan(plan, self.expected_sequence, sha256, allow)?;
        let (code, blockers) = match &error {
            Error::StalePlan(blockers) => (Code::StalePlan, blockers.to_vec()),
            Error::PlanBlocked(blockers) => (Code::PlanBlocked, blockers.to_vec()),
            _ => return None,
        };
        Some(RefusedPlan {
            applied: false,
            error: error.to_string(),
            code,
            request_id: None,
            blockers,
        })
    }

    /// Applies `plan`. `scope` must have been read just before. The inner error is the gateway's
    /// refusal of a stale or blocked plan.
    pub(super) async fn apply(
        &self,
        finder: &Finder<'_>,
        scope: &Scope,
        identity: &Identity,
        plan: Plan,
    ) -> anyhow::Result<Result<Outcome, RefusedPlan>> {
        let allow = self.allow.steps(&plan);
        let applying = finder.client.apply(identity, &plan, &allow);
        let entry = match Activity::new("Applying").during(applying).await {
            Ok(entry) => entry,
            Err(error) => {
                let problem = error.problem().filter(|problem| !problem.blockers.is_empty());
                return Ok(Err(problem.cloned().ok_or(error)?.into()));
            }
        };
        // The gateway answers a repeated apply with the entry that it made the first time.
        ensure!(
            entry.sequence > scope.sequence(identity.validate()?),
            "nothing was applied: this plan was applied as @{}, and the history has moved on since; \
             plan again",
            entry.sequence
        );
        Ok(Ok(Outcome { entry, applied: true, plan }))
    }
}

impl Outcome {
    /// Returns an outcome if the target of `plan` is already the current entry. The caller then
    /// skips the apply, so that repeating a command does not push older entries out of the history.
    pub(super) fn already_in_force(
        scope: &Scope,
        identity: &Identity,
        plan: &Plan,
    ) -> Option<Self> {
        let entry = scope.in_force(identity.validate().ok()?)?;
        let is_as_planned = entry.identity == *identity
            && Some(&entry.sha256) == plan.sha256.as_ref()
            && plan.expected_sequence.is_some_and(|n| entry.sequence.wrapping_sub(n) <= 1);
        is_as_planned.then(|| Self { entry: entry.clone(), applied: false, plan: plan.clone() })
    }
}

impl From<Problem> for RefusedPlan {
    fn from(Problem { code, detail, request_id, blockers, .. }: Problem) -> Self {
        Self { applied: false, error: detail, code, request_id: Some(request_id), blockers }
    }
}

impl RefusedPlan {
    /// Prints the blockers, or `json` with `--json`, and returns the exit status.
    pub(super) fn report(&self, cx: &Context, json: &impl Serialize) -> anyhow::Result<ExitCode> {
        cx.out.result(json, |text| {
            for blocker in &self.blockers {
                match &blocker.step {
                    Some(step) => steps::describe_step(step, "  (blocked)", text),
                    None => text.line(format_args!("{:<10}  {}", "stale", blocker.message)),
                }
            }
            text.line("");
            steps::describe_remedy(self.blockers.iter().filter_map(|one| one.id.as_ref()), text);
        })?;
        let is_blocked = self.code == Code::PlanBlocked;
        let why =
            if is_blocked { "the plan is blocked" } else { "the plan is stale, so plan again" };
        cx.out.stderr(|text| text.line(format_args!("error: nothing was applied: {why}")));
        Ok(if is_blocked { super::blocked() } else { ExitCode::FAILURE })
    }
}

fn only_steps<S: Serializer>(plan: &Plan, serializer: S) -> Result<S::Ok, S::Error> {
    <[Step]>::serialize(&plan.steps, serializer)
}

fn digest(text: &str) -> Result<String, &'static str> {
    is_sha256_hex(text).then(|| text.to_ascii_lowercase()).ok_or("a digest is 64 hex digits")
}
