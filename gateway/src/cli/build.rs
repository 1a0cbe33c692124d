//! `pubgate build`

use std::path::PathBuf;
use std::process::ExitCode;

use pubgate_catalog::Wire;
use serde_json::json;

use super::Context;
use super::failure::Usage;
use super::save::Destination;
use super::source::{self, SourceArgs};
use crate::text::size;

/// Turn a description, SQL or a folder into an envelope
#[derive(clap::Args)]
pub(super) struct Args {
    /// A description (.toml), SQL (.sql), an EXPORT DATABASE folder, or a folder or s3:// URL of
    /// Parquet files
    #[arg(value_name = "SOURCE")]
    file: PathBuf,
    /// Where to write it; .zst or .gz compresses it, and - is stdout
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The wire to write [default: the description's, or vgi.v3/3.2]
    #[arg(long)]
    wire: Option<Wire>,
    #[command(flatten)]
    source: SourceArgs,
}

impl Args {
    pub(super) fn run(self, cx: &Context) -> anyhow::Result<ExitCode> {
        let name = self.file.display().to_string();
        let destination = Destination::new(cx, &self.output)?;
        let file = self.source.load(cx, &self.file, self.wire)?;
        if file.diagnostics.is_none() {
            let takes = "build takes a .toml description, a .sql file or a folder";
            return Err(Usage(format!("{name} is an envelope already; {takes}")).into());
        }
        let warnings = source::warn(cx, &name, &file);
        destination.write(cx, &file.bytes)?;
        if let Destination::File(path) = destination {
            let (path, wire, version) = (path.display().to_string(), file.wire, file.version);
            let result = json!({
                "output": path,
                "wire": wire,
                "catalog_version": version,
                "sha256": file.sha256(),
                "raw_size": file.bytes.len(),
                "warnings": warnings,
            });
            cx.out.result(&result, |text| {
                text.line(format_args!(
                    "Wrote {path}: {wire}, version {version}, {}",
                    size(file.bytes.len())
                ));
            })?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
