//! `pubgate check`

use std::path::PathBuf;
use std::process::ExitCode;

use pubgate_catalog::Wire;
use pubgate_openapi::Counts;
use serde::Serialize;
use serde_json::json;

use super::Context;
use super::findings::{Message, Refusal};
use super::losses::Losses;
use super::source::{self, SourceArgs};
use crate::sources::Review;
use crate::text::{contents, counted};

/// Check a catalog against every rule, and see what the readers of each wire would not get
#[derive(clap::Args)]
pub(super) struct Args {
    #[arg(value_name = "SOURCE", help = source::HELP)]
    file: PathBuf,
    /// The wire, such as vgi.v3/3.2 [default: detected from the file]
    #[arg(long)]
    wire: Option<Wire>,
    #[command(flatten)]
    source: SourceArgs,
}

#[derive(Serialize)]
struct Refused<'a> {
    valid: bool,
    #[serde(flatten)]
    refusal: &'a Refusal,
}

impl Args {
    pub(super) fn run(self, cx: &Context) -> anyhow::Result<ExitCode> {
        // For this command the findings are the result, so they go to stdout.
        self.check(cx).or_else(|error| {
            let refusal: Refusal = error.downcast()?;
            cx.out.result(&Refused { valid: false, refusal: &refusal }, |text| {
                refusal.describe(text)
            })?;
            Ok(ExitCode::FAILURE)
        })
    }

    fn check(&self, cx: &Context) -> anyhow::Result<ExitCode> {
        let name = self.file.display().to_string();
        let file = self.source.read(cx, &self.file, self.wire)?;
        let review = Review::of(&file).map_err(|invalid| Refusal::of_invalid(&name, &invalid))?;
        let (summary, stops) = (&review.summary, review.stops(&[]));
        let warnings = Message::of_warnings(&name, &review.warnings);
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
        Ok(super::exit_status(warnings.is_empty() || !self.source.deny_warnings))
    }
}
