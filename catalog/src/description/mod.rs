//! Catalogs described in TOML, with SQL type names.
//!
//! A failed build reports every fault at its line and column, both bad keys and values and broken
//! rules.
//!
//! ```
//! use pubgate_catalog::description;
//!
//! let text = r#"
//! [[table]]
//! name = "orders"
//! columns = [{ name = "id", type = "BIGNIT", primary_key = true }]
//! "#;
//! let error = description::build(text, None).unwrap_err();
//! assert_eq!(error.to_string(), "4:34: error[sql_type]: unknown type `BIGNIT`; did you mean `BIGINT`?");
//!
//! let built = description::build(&text.replace("BIGNIT", "BIGINT"), None)?;
//! assert_eq!(pubgate_catalog::check(&built.bytes, built.wire).unwrap().counts.tables, 1);
//! # Ok::<(), description::DescriptionError>(())
//! ```

/// Applies the keys that every object has to its builder.
macro_rules! described {
    ($entry:expr, $object:expr) => {{
        let mut object =
            $entry.apply("comment", Node::text, $object, |object, comment| object.comment(comment));
        for (key, value) in $entry.texts_by_key("tags") {
            object = object.tag(key, value);
        }
        object
    }};
}

mod diagnostic;
mod node;
mod objects;
mod places;
mod routines;
mod tables;

use toml::de::DeTable;

pub use diagnostic::{DescriptionError, Diagnostic};

use crate::builder::CatalogBuilder;
use crate::{Severity, Wire, check_scans};
use diagnostic::{Report, Span};
use node::{Entry, Node};
use places::Places;

const KEYS: &[&str] =
    &["wire", "version", "etag", "schema", "table", "view", "function", "macro", "index"];

/// A described catalog that passes every rule.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Built {
    /// The envelope, ready to publish.
    pub bytes: Vec<u8>,
    /// Its wire.
    pub wire: Wire,
    /// Its version: the file's, or else 1.
    pub catalog_version: i64,
    /// Warnings about things that DuckDB's client may refuse, in the file's order.
    pub warnings: Vec<Diagnostic>,
    /// The findings of [`check_scans`], in the file's order.
    pub scan_warnings: Vec<Diagnostic>,
}

/// Builds a description for the given wire, or else the file's, or else [`Wire::REFERENCE`].
pub fn build(text: &str, wire: Option<Wire>) -> Result<Built, DescriptionError> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let report = Report::default();
    let built = match DeTable::parse(&text) {
        Ok(document) => {
            build_document(Entry::document(document.get_ref(), KEYS, &report), wire, &report)
        }
        Err(error) => {
            let span = error.span().unwrap_or_default();
            report.error(
                "toml",
                span.clone(),
                &format!("{}{}", error.message(), stray_character(&text, span)),
            );
            None
        }
    };
    let diagnostics = report.locate(&text);
    match built
        .filter(|_| diagnostics.iter().all(|diagnostic| diagnostic.severity == Severity::Warning))
    {
        Some((built, places)) => Ok(Built {
            scan_warnings: scan_warnings(&built, &places).locate(&text),
            bytes: built.bytes,
            wire: built.wire,
            catalog_version: built.catalog.version,
            warnings: diagnostics,
        }),
        None => Err(DescriptionError { diagnostics }),
    }
}

/// Names a misleading character near a syntax error, such as a curly quote, a no-break space or a
/// lone CR.
fn stray_character(text: &str, span: Span) -> String {
    let near = &text[text.floor_char_boundary(span.start.saturating_sub(1))
        ..text.ceil_char_boundary(span.end + 1)];
    let stray = near.chars().find(|c| !c.is_ascii() || *c == '\r');
    stray.map(|c| format!(" (there is a U+{:04X} here)", u32::from(c))).unwrap_or_default()
}

fn build_document(
    document: Entry,
    wire: Option<Wire>,
    report: &Report,
) -> Option<(crate::builder::Built, Places)> {
    if document.is_empty() {
        report.error(
            "missing_key",
            0..0,
            "the file describes nothing; add a [[table]], or a [[schema]] for an empty catalog",
        );
    }
    let declared = document
        .read("wire", |node| node.parse(|text| text.trim().to_ascii_lowercase().parse(), "value"));
    let catalog = CatalogBuilder::new(document.read("version", Node::integer).unwrap_or(1));
    let mut catalog = document.apply("etag", Node::text, catalog, CatalogBuilder::etag);

    let mut places = Places::new(document.get("etag").map_or(0..0, Node::span));
    macro_rules! add {
        ($key:literal, $read:path, $add:path) => {
            let objects =
                document.items($key).into_iter().filter_map(|node| $read(node, &mut places));
            catalog = objects.fold(catalog, $add);
        };
    }
    add!("schema", objects::schema, CatalogBuilder::schema);
    add!("table", tables::table, CatalogBuilder::table);
    add!("view", objects::view, CatalogBuilder::view);
    add!("function", routines::function, CatalogBuilder::function);
    add!("macro", routines::family, CatalogBuilder::macro_);
    add!("index", objects::index, CatalogBuilder::index);

    let built = catalog.build(wire.or(declared).unwrap_or(Wire::REFERENCE));
    let (errors, warnings) = match &built {
        Ok(built) => (&[][..], &built.summary.warnings),
        Err(invalid) => (&invalid.findings[..], &invalid.warnings),
    };
    for finding in errors.iter().chain(warnings) {
        if let Some(span) = places.of(finding) {
            report.finding(span, finding);
        }
    }
    Some((built.ok()?, places))
}

fn scan_warnings(built: &crate::builder::Built, places: &Places) -> Report {
    let report = Report::default();
    for finding in check_scans(&built.catalog) {
        report.finding(places.of(&finding).unwrap_or_default(), &finding);
    }
    report
}
