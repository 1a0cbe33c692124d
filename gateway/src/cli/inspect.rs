//! `pubgate inspect`

use std::path::PathBuf;
use std::process::ExitCode;

use pubgate_catalog::Wire;

use super::outline::Outline;
use super::source::{self, SourceArgs};
use super::{Context, attach};

/// Show what is in a catalog, as a tree
#[derive(clap::Args)]
pub(super) struct Args {
    #[arg(value_name = "SOURCE", help = source::HELP)]
    file: PathBuf,
    /// The wire, such as vgi.v3/3.2 [default: detected from the file]
    #[arg(long)]
    wire: Option<Wire>,
    /// Show only the catalog objects whose names contain this, in any letter case
    #[arg(long = "match", value_name = "TEXT")]
    matching: Option<String>,
    #[command(flatten)]
    source: SourceArgs,
}

impl Args {
    pub(super) fn run(self, cx: &Context) -> anyhow::Result<ExitCode> {
        let name = self.file.display().to_string();
        let file = self.source.load(cx, &self.file, self.wire)?;
        source::warn(cx, &name, &file);
        let outline = Outline::of(&name, &file, self.matching.as_deref())?;
        cx.out.result(&outline, |text| {
            outline.describe(&name, text);
            if outline.sample.is_some() {
                attach::describe_deployment(&name, text);
            }
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
