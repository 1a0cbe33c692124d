//! The flags of every command that takes a catalog's source, and the loading that they control.

use std::path::Path;
use std::sync::OnceLock;

use anyhow::bail;
use pubgate_catalog::Wire;

use super::Context;
use super::failure::Usage;
use super::findings::{Message, Refusal};
use super::output::Activity;
use crate::config::{as_url, parse_location, without_secrets};
use crate::sources::{self, CatalogFile, LoadSettings, Review};

/// The help for an argument that names a source.
pub(super) const HELP: &str = "A description (.toml), SQL (.sql), an EXPORT DATABASE folder, a folder \
                               or s3:// URL of Parquet files, or an envelope (.arrow, .zst, .gz)";

#[derive(Clone, Default, clap::Args)]
pub(super) struct SourceArgs {
    /// Where readers find the source's data files, such as s3://lake/out [default: where the
    /// source is]
    #[arg(long, value_name = "URL")]
    location: Option<String>,
    /// Fail on warnings too
    #[arg(long)]
    pub(super) deny_warnings: bool,
}

impl SourceArgs {
    /// Reads a source. If it is not a valid catalog, or has warnings that are denied, the error is
    /// a [`Refusal`].
    pub(super) fn load(
        &self,
        cx: &Context,
        source: &Path,
        wire: Option<Wire>,
    ) -> anyhow::Result<CatalogFile> {
        let file = self.read(cx, source, wire)?;
        self.enforce(&source.display().to_string(), &file)?;
        Ok(file)
    }

    /// Like [`Self::load`], but warnings are never an error.
    pub(super) fn read(
        &self,
        cx: &Context,
        source: &Path,
        wire: Option<Wire>,
    ) -> anyhow::Result<CatalogFile> {
        // These arguments are validated here instead of by clap, whose error would print the value
        // and any secret in it.
        let location = self.location.as_deref().map(|text| parse_location(text, Path::new("")));
        let location =
            location.transpose().map_err(|fault| Usage(format!("--location {fault}")))?;
        if let Some(Err(fault)) = as_url(source).map(without_secrets) {
            bail!(Usage(format!("the source {fault}")));
        }
        let activity = OnceLock::new();
        let progress = |done, total| {
            activity.get_or_init(|| Activity::counting("Reading footers", total)).advance_to(done);
        };
        let settings = LoadSettings {
            config: cx.config()?,
            wire,
            location: location.as_deref(),
            progress: &progress,
        };
        sources::load(source, &settings).map_err(|error| Refusal::of_load(source, error))
    }

    pub(super) fn allowing_warnings(&self) -> Self {
        Self { deny_warnings: false, ..self.clone() }
    }

    /// With `--deny-warnings`, refuses a catalog that has any.
    pub(super) fn enforce(&self, name: &str, file: &CatalogFile) -> anyhow::Result<()> {
        if self.deny_warnings {
            let review = Review::of(file).map_err(|invalid| Refusal::of_invalid(name, &invalid))?;
            if !review.warnings.is_empty() {
                bail!(Refusal::of_denied(name, Message::of_warnings(name, &review.warnings)));
            }
        }
        Ok(())
    }
}

/// Prints and returns the warnings from building a source, such as what was changed or left out.
pub(super) fn warn(cx: &Context, name: &str, file: &CatalogFile) -> Vec<Message> {
    let warnings = Message::of_diagnostics(name, file.diagnostics.as_deref().unwrap_or_default());
    cx.out.stderr(|text| Message::describe_all(&warnings, text));
    warnings
}
