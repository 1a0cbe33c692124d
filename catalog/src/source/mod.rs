//! What descriptions, SQL and folders have in common: the options of a build, its result, and
//! diagnostics that point at a file, line and column.

mod diagnostic;
mod draft;
mod location;
mod places;
mod report;

use std::sync::Arc;

pub use diagnostic::{DescriptionError, Diagnostic, render_each};
pub use draft::Draft;
pub use location::{Location, escape_glob};
pub(crate) use places::{Part, Place, Places};
pub(crate) use report::{Files, Report, Span};

use crate::builder::CatalogBuilder;
use crate::{Finding, Severity, Wire, check_scans};

/// How to build a source.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The wire to write, in place of the source's own or [`Wire::REFERENCE`].
    pub wire: Option<Wire>,
    /// Where readers find the files that the source names.
    pub location: Location,
}

/// A catalog that was built from a source, and passes every rule.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Built {
    /// The envelope, ready to publish.
    pub bytes: Vec<u8>,
    /// Its wire.
    pub wire: Wire,
    /// The catalog version that the source declares, or else 1.
    pub catalog_version: i64,
    /// What was changed or left out, and what DuckDB's client may refuse, in the source's order.
    pub warnings: Vec<Diagnostic>,
    /// The findings of [`check_scans`], in the source's order.
    pub scan_warnings: Vec<Diagnostic>,
    /// Finds the source position of any later finding about this catalog.
    pub locator: Locator,
}

/// The position in its source of each object, column and constraint of a catalog.
#[derive(Clone)]
pub struct Locator(Arc<(Files, Places)>);

impl Locator {
    /// Converts findings to diagnostics with source positions, sorted in source order.
    pub fn locate(&self, findings: &[Finding]) -> Vec<Diagnostic> {
        let ((files, places), report) = (&*self.0, Report::new(usize::MAX));
        for finding in findings {
            report.finding(places.of(finding).unwrap_or_default(), finding);
        }
        report.locate(files)
    }
}

impl std::fmt::Debug for Locator {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Locator").finish_non_exhaustive()
    }
}

/// Builds the catalog, and adds the rules' findings to the diagnostics already in `report`.
pub(crate) fn finish(
    catalog: CatalogBuilder,
    wire: Wire,
    (files, places): (Files, Places),
    report: Report,
) -> Result<Built, DescriptionError> {
    let built = catalog.build(wire);
    let (errors, warnings) = match &built {
        Ok(built) => (&[][..], &built.summary.warnings),
        Err(invalid) => (&invalid.findings[..], &invalid.warnings),
    };
    for finding in errors.iter().chain(warnings) {
        if let Some(span) = places.of(finding) {
            report.finding(span, finding);
        }
    }
    let diagnostics = report.locate(&files);
    match built {
        Ok(built) if diagnostics.iter().all(|it| it.severity == Severity::Warning) => {
            let locator = Locator(Arc::new((files, places)));
            Ok(Built {
                scan_warnings: locator.locate(&check_scans(&built.catalog)),
                bytes: built.bytes,
                wire,
                catalog_version: built.catalog.version,
                warnings: diagnostics,
                locator,
            })
        }
        _ => Err(DescriptionError { diagnostics }),
    }
}

/// Removes any byte order mark, and replaces CRLF with LF.
pub(crate) fn normalized(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

/// Returns the first `characters` of a text, followed by an ellipsis if there are more.
pub(crate) fn shortened(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
