//! `pubgate build`

use std::path::PathBuf;
use std::process::ExitCode;

use pubgate_catalog::Wire;
use serde_json::json;

use super::Context;
use super::failure::Usage;
use super::findings::Message;
use super::save::Destination;
use crate::text::size;

/// Turn a TOML description into an envelope
#[derive(clap::Args)]
pub(super) struct Args {
    /// The description
    #[arg(value_name = "FILE.toml")]
    file: PathBuf,
    /// Where to write it; .zst or .gz compresses it, and - is stdout
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The wire to write [default: the description's, or vgi.v3/3.2]
    #[arg(long)]
    wire: Option<Wire>,
}

impl Args {
    pub(super) fn run(self, cx: &Context) -> anyhow::Result<ExitCode> {
        let name = self.file.display().to_string();
        let destination = Destination::new(cx, &self.output)?;
        let file = cx.load(&self.file, self.wire)?;
        let diagnostics = file.diagnostics.as_ref().ok_or_else(|| {
            Usage(format!("{name} is an envelope already; build takes a .toml description"))
        })?;
        let warnings = Message::of_diagnostics(&name, diagnostics);
        cx.out.stderr(|text| Message::describe_all(&warnings, text));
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
