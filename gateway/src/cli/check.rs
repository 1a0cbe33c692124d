//! `pubgate check`

use std::path::PathBuf;
use std::process::ExitCode;

use pubgate_catalog::Wire;
use pubgate_client::fetch::FetchPolicy;
use pubgate_openapi::Counts;
use serde::Serialize;
use serde_json::json;

use super::Context;
use super::allow::Allow;
use super::connect::ca_roots;
use super::findings::{Message, Refusal};
use super::format::{Format, Level, PullRequestReport};
use super::losses::Losses;
use super::source::{self, SourceArgs};
use super::worker::{self, WorkerArgs};
use crate::sources::{CatalogFile, Review};
use crate::text::{contents, counted};

/// Check a catalog against every rule, and see what the readers of each wire would not get
#[derive(clap::Args)]
pub(super) struct Args {
    #[arg(value_name = "SOURCE", help = source::HELP, required_unless_present = "from_worker", conflicts_with = "worker")]
    file: Option<PathBuf>,
    /// The wire, such as vgi.v3/3.2 [default: detected from the file]
    #[arg(long)]
    wire: Option<Wire>,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    allow: Allow,
    #[command(flatten)]
    worker: WorkerArgs,
}

#[derive(Serialize)]
struct RefusedCatalog<'a> {
    valid: bool,
    #[serde(flatten)]
    refusal: &'a Refusal,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> anyhow::Result<ExitCode> {
        self.format.check(cx)?;
        self.allow.warn_of_unknown_rules(cx);
        // For this command the findings are the result, so they go to stdout.
        self.read(cx).await.and_then(|(name, file)| self.check(cx, &name, &file)).or_else(|error| {
            let refusal: Refusal =
                error.downcast().map_err(|error| self.format.show_failure(cx, "check", error))?;
            cx.out.result(
                &RefusedCatalog { valid: false, refusal: &refusal },
                |text| match self.format {
                    Format::Text => refusal.describe(text),
                    format => refusal.to_report().describe("check", format, text),
                },
            )?;
            Ok(ExitCode::FAILURE)
        })
    }

    async fn read(&self, cx: &Context) -> anyhow::Result<(String, CatalogFile)> {
        if let Some(path) = &self.file {
            return Ok((path.display().to_string(), self.source.read(cx, path, self.wire)?));
        }
        let roots = ca_roots(cx, None)?.into_iter();
        let policy = roots.fold(cx.config()?.fetch_policy(), FetchPolicy::trust_ca);
        Ok((worker::NAME.into(), self.worker.pull(cx, None, self.wire, policy).await?))
    }

    fn is_denied(&self, warning: &Message) -> bool {
        self.source.deny_warnings && !self.allow.accepts(warning.code())
    }

    fn to_report(&self, warnings: &[Message], stops: &[&str]) -> PullRequestReport {
        let level = |it: &Message| if self.is_denied(it) { Level::Error } else { Level::Warning };
        let summary = match warnings.len() {
            0 => "The catalog is valid.".to_owned(),
            count => format!("The catalog is valid, with {}.", counted(count, "warning")),
        };
        let remedy = "`pubgate deploy` refuses it. Correct it, or add this to the file that \
                      `--allow-file` names:";
        let codes: Vec<_> = stops.iter().map(|code| (*code).to_owned()).collect();
        PullRequestReport {
            summary,
            notes: warnings.iter().map(|it| it.note(level(it))).collect(),
            remedy: (!codes.is_empty()).then_some((remedy, codes)),
        }
    }

    fn check(&self, cx: &Context, name: &str, file: &CatalogFile) -> anyhow::Result<ExitCode> {
        let review = Review::of(file).map_err(|invalid| Refusal::of_invalid(name, &invalid))?;
        let (summary, mut stops) = (&review.summary, review.stops(&[]));
        stops.retain(|code| !self.allow.accepts(code));
        let warnings = Message::of_warnings(name, &review.warnings);
        let losses = Losses::of(&review.catalog, file.wire);
        let counts = Counts::from(&summary.counts);
        let mut result = json!({
            "valid": true,
            "wire": file.wire,
            "catalog_version": summary.catalog_version,
            "etag": summary.etag,
            "sha256": file.sha256(),
            "raw_size": file.bytes.len(),
            "counts": counts,
            "required_profiles": summary.required_profiles,
            "findings": [],
            "warnings": warnings,
            "stops_deployment": stops,
        });
        losses.add_to(&mut result)?;
        cx.out.result(&result, |text| {
            if self.format != Format::Text {
                return self.to_report(&warnings, &stops).describe("check", self.format, text);
            }
            Message::describe_all(&warnings, text);
            losses.describe(text);
            if !stops.is_empty() {
                text.line(format_args!(
                    "`pubgate deploy` refuses it without --allow {}",
                    stops.join(",")
                ));
            }
            let with_warnings = match warnings.len() {
                0 => String::new(),
                count => format!(", with {}", counted(count, "warning")),
            };
            let (wire, version) = (file.wire, summary.catalog_version);
            text.line(format_args!(
                "{name} is valid{with_warnings}: {wire}, version {version}, {}",
                contents(&counts)
            ));
        })?;
        Ok(super::exit_status(!warnings.iter().any(|warning| self.is_denied(warning))))
    }
}
