//! `pubgate export`

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, bail, ensure};
use pubgate_catalog::export::{self, Exported};
use serde::Serialize;
use serde_json::json;

use super::find::{Finder, decode};
use crate::cli::connect::Connect;
use crate::cli::failure::Usage;
use crate::cli::findings::Refusal;
use crate::cli::identity::{self, IdentityArgs};
use crate::cli::output::Activity;
use crate::cli::source::{self, SourceArgs};
use crate::cli::{Context, save};
use crate::sources::CatalogFile;
use crate::text::{counted, size};

/// Write a catalog as a description, as DuckDB's DDL, or as views over its files
///
/// Whatever the format cannot hold is named on stderr.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pubgate export out --format toml -o shop.toml
  pubgate export shop.toml --format sql
  pubgate export current -n shop --scope public --format views | duckdb shop.db")]
pub(in crate::cli) struct Args {
    /// A file or folder, as for `check`. With --namespace and --scope, it may also be `current`, a
    /// history entry (@3) or a revision
    #[arg(value_name = "SOURCE", required_unless_present = "revision")]
    catalog: Option<String>,
    /// What to write
    #[arg(long, value_enum)]
    format: Format,
    /// Where to write it [default: stdout]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// The namespace in which to look up revisions
    #[arg(short, long, value_parser = identity::namespace)]
    namespace: Option<String>,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    identity: IdentityArgs,
    #[command(flatten)]
    connect: Connect,
}

#[derive(Clone, Copy, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
enum Format {
    /// A description that builds to the same catalog
    Toml,
    /// DuckDB statements that create its objects, with empty tables
    Sql,
    /// DuckDB statements in which each table is a view over its files; they need no VGI extension
    Views,
}

impl Args {
    pub(in crate::cli) async fn run(self, cx: &Context) -> anyhow::Result<ExitCode> {
        let (name, file) = self.find(cx).await?;
        let checked = pubgate_catalog::check(&file.bytes, file.wire);
        checked.map_err(|invalid| Refusal::of_invalid(&name, &invalid))?;
        let (catalog, warnings) = (decode(&name, &file)?, source::warn(cx, &name, &file));
        let Exported { text, omissions, .. } = match self.format {
            Format::Toml => export::toml(&catalog, file.wire),
            Format::Sql => export::sql(&catalog),
            Format::Views => export::views(&catalog),
        };
        cx.out
            .stderr(|out| omissions.iter().for_each(|it| out.line(format_args!("warning: {it}"))));
        ensure!(
            omissions.is_empty() || !self.source.deny_warnings,
            "the export has {}, and --deny-warnings allows none",
            counted(omissions.len(), "warning")
        );

        let mut result =
            json!({ "format": self.format, "warnings": warnings, "omissions": omissions });
        match self.output.filter(|path| path != Path::new("-")) {
            Some(path) => {
                let shown = path.display().to_string();
                save::replace(&path, text.as_bytes())
                    .with_context(|| format!("cannot write {shown}"))?;
                result["output"] = shown.as_str().into();
                cx.out.result(&result, |out| {
                    out.line(format_args!("Wrote {shown}: {}", size(text.len())))
                })?;
            }
            // Control characters in names and comments are escaped only for a terminal.
            None if !cx.out.json && !io::stdout().is_terminal() => cx.out.bytes(text.as_bytes())?,
            None => {
                result["text"] = text.as_str().into();
                cx.out.result(&result, |out| out.block(&text))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }

    async fn find(&self, cx: &Context) -> anyhow::Result<(String, CatalogFile)> {
        let is_entry =
            |name: &str| (name == "current" || name.starts_with('@')) && !Path::new(name).exists();
        match (&self.namespace, self.catalog.as_deref()) {
            (Some(namespace), argument) => {
                let finder =
                    Finder::new(cx, &self.connect, namespace, self.identity.scope.as_deref())?;
                let finder = finder.with_source_args(&self.source);
                let found = finder.find_applied_first(argument, &self.identity).await?;
                Ok((found.name(), Activity::new("Fetching").during(finder.file(&found)).await?))
            }
            (None, Some(name)) if !is_entry(name) => {
                Ok((name.into(), self.source.load(cx, Path::new(name), self.identity.wire)?))
            }
            (None, _) => {
                bail!(Usage("give --namespace and --scope to export from a gateway".into()))
            }
        }
    }
}
