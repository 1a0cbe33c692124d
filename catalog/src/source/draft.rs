//! A catalog whose tables come from data files, so its diagnostics have no line numbers.

use super::{Built, DescriptionError, Files, Place, Places, Report, finish};
use crate::builder::{CatalogBuilder, Table};
use crate::{Severity, Wire};

/// Collects tables and diagnostics. Each one names its file by a path relative to the source. An
/// empty path means the source itself.
#[doc(hidden)]
pub struct Draft {
    tables: Vec<Table>,
    files: Files,
    places: Places,
    report: Report,
}

impl Default for Draft {
    fn default() -> Self {
        let mut files = Files::default();
        let places = Places::new(files.add_data(""));
        Self { tables: Vec::new(), files, places, report: Report::default() }
    }
}

impl Draft {
    /// Adds a table that was read from the given file or folder.
    pub fn table(&mut self, file: &str, table: Table) {
        let (schema, name) = table.path();
        self.places.add(Place::object("table", schema, name, self.files.add_data(file)));
        self.tables.push(table);
    }

    /// Reports an error or a warning about a file or folder.
    pub fn report(&mut self, severity: Severity, code: &'static str, file: &str, message: &str) {
        self.report.add(severity, code, self.files.add_data(file), message, None);
    }

    /// Builds the catalog. It is an error if there are no tables.
    pub fn build(self, wire: Option<Wire>) -> Result<Built, DescriptionError> {
        if self.tables.is_empty() && !self.report.has_errors() {
            let cause =
                "it holds no Parquet file that can be a table, and no schema.sql with load.sql";
            self.report.error("empty_source", 0..0, cause);
        }
        let catalog = self.tables.into_iter().fold(CatalogBuilder::new(1), CatalogBuilder::table);
        finish(catalog, wire.unwrap_or(Wire::REFERENCE), (self.files, self.places), self.report)
    }
}
