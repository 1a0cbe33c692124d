//! Catalogs described in TOML, with SQL type names.
//!
//! A failed build reports every fault at its line and column: invalid keys, invalid values and
//! broken rules.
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

/// Applies `comment` and `tags` to a column.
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

/// Applies `comment` and `tags` to a catalog object. Its tag values may be null, unlike those of a
/// column.
macro_rules! described_object {
    ($entry:expr, $object:expr) => {
        $object.edit(|object| {
            object.comment = $entry.read("comment", Node::text).map(str::to_owned);
            object.tags = $entry.nullable_texts("tags");
        })
    };
}

mod access;
mod fields;
mod node;
mod objects;
mod places;
mod routines;
mod tables;
mod values;

use toml::de::DeTable;

pub(crate) use access::COUNTED_STATISTICS;
pub(crate) use tables::default_fault;
pub(crate) use values::is_cast;

pub use crate::source::{Built, DescriptionError, Diagnostic};

use crate::Wire;
use crate::builder::CatalogBuilder;
use crate::encode::MAX_FINDINGS;
use crate::source::{self, Files, Options, Places, Report, Span};
use node::{Entry, Node};

const KEYS: &[&str] =
    &["wire", "version", "etag", "schema", "table", "view", "function", "macro", "index"];

/// Builds a catalog from a description. If `wire` is `None`, it uses the wire that the file
/// declares, or else [`Wire::REFERENCE`]. The paths in `files` stay relative.
pub fn build(text: &str, wire: Option<Wire>) -> Result<Built, DescriptionError> {
    build_with(text, &Options { wire, ..Options::default() })
}

/// Like [`build`], with the paths in `files` resolved against a location.
pub fn build_with(text: &str, options: &Options) -> Result<Built, DescriptionError> {
    let text = source::normalized(text);
    let (mut files, report) = (Files::default(), Report::new(MAX_FINDINGS));
    files.add("", &text);
    let (catalog, wire, places) = match DeTable::parse(&text) {
        Ok(document) => read(Entry::document(document.get_ref(), KEYS, &report), options, &report),
        Err(error) => {
            let span = error.span().unwrap_or_default();
            let message = format!("{}{}", error.message(), stray_character(&text, span.clone()));
            report.error("toml", span, &message);
            return Err(DescriptionError { diagnostics: report.locate(&files) });
        }
    };
    source::finish(catalog, wire, (files, places), report)
}

/// Names a misleading character near a syntax error, such as a curly quote, a no-break space or a
/// lone CR.
fn stray_character(text: &str, span: Span) -> String {
    let near = &text[text.floor_char_boundary(span.start.saturating_sub(1))
        ..text.ceil_char_boundary(span.end + 1)];
    let stray = near.chars().find(|c| !c.is_ascii() || *c == '\r');
    stray.map(|c| format!(" (there is a U+{:04X} here)", u32::from(c))).unwrap_or_default()
}

fn read(document: Entry, options: &Options, report: &Report) -> (CatalogBuilder, Wire, Places) {
    if document.is_empty() {
        report.error(
            "missing_key",
            0..0,
            "the file describes nothing; add a [[table]], or a [[schema]] for an empty catalog",
        );
    }
    let declared = document
        .read("wire", |node| node.parse(|text| text.trim().to_ascii_lowercase().parse(), "value"));
    let wire = options.wire.or(declared).unwrap_or(Wire::REFERENCE);
    let catalog = CatalogBuilder::new(document.read("version", Node::integer).unwrap_or(1));
    let mut catalog = document.apply("etag", Node::text, catalog, CatalogBuilder::etag);

    let mut places = Places::new(document.get("etag").map_or(0..0, Node::span));
    macro_rules! add {
        ($key:literal, $read:path, $add:path $(, $argument:expr)?) => {
            let objects =
                document.items($key).into_iter().filter_map(|node| $read(node, &mut places $(, $argument)?));
            catalog = objects.fold(catalog, $add);
        };
    }
    add!("schema", objects::schema, CatalogBuilder::schema);
    add!("table", tables::table, CatalogBuilder::table, &options.location);
    add!("view", objects::view, CatalogBuilder::view);
    add!("function", routines::function, CatalogBuilder::function);
    add!("macro", routines::family, CatalogBuilder::macro_);
    add!("index", objects::index, CatalogBuilder::index, wire);
    (catalog, wire, places)
}
