//! Generates the DuckDB and Python snippets that attach a hosted catalog. Every name is quoted for
//! the snippet's language, and no snippet contains a token.

use std::collections::HashSet;
use std::fmt::Write as _;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use pubgate_catalog::Catalog;
use pubgate_catalog::model::Table;
use serde::Serialize;

use super::is_hazardous;

const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// How to attach one hosted catalog.
#[derive(Clone, Serialize)]
pub(crate) struct Instructions {
    /// The URL that a client is given.
    pub(crate) location: String,
    /// A statement with a placeholder for the token.
    pub(crate) duckdb: String,
    /// A Python program, which reads the token from `PUBGATE_TOKEN`.
    pub(crate) polars: String,
}

/// A table whose rows clients can read, for use in an example query.
#[derive(Clone)]
pub(crate) struct SampleTable {
    schema: String,
    name: String,
}

impl SampleTable {
    /// The first table whose scan needs no worker.
    pub(crate) fn of(catalog: &Catalog) -> Option<Self> {
        let listed: HashSet<_> = catalog.functions.iter().map(|one| &one.name).collect();
        let is_native = |table: &&Table| {
            table.scan_function.as_ref().is_some_and(|scan| !listed.contains(&scan.function_name))
        };
        catalog.tables.iter().filter(is_native).find_map(|table| match &table.schema_path[..] {
            [schema] => Some(Self { schema: schema.clone(), name: table.name.clone() }),
            _ => None,
        })
    }
}

impl Instructions {
    /// `base` is the public listener's URL, as readers reach it.
    pub(crate) fn new(
        base: &str,
        namespace: &str,
        scope: &str,
        sample: Option<&SampleTable>,
    ) -> Self {
        let base = base.trim_end_matches('/');
        let location = format!("{base}/vgi/{}", utf8_percent_encode(scope, SEGMENT));
        // DuckDB's default alias is the name up to its first dot, as if it were a file name.
        let alias =
            if namespace.contains('.') { format!(" AS \"{namespace}\"") } else { String::new() };
        let duckdb = format!(
            "ATTACH '{namespace}'{alias} (TYPE vgi, LOCATION '{}', bearer_token '<token>');",
            location.replace('\'', "''")
        );
        let shown = match sample {
            Some(SampleTable { schema, name }) => {
                format!("table({}, {}).scan().head(10).collect()", python(schema), python(name))
            }
            None => "schemas()".into(),
        };
        let polars = format!(
            "import os, vgi_polars\n\
             catalog = vgi_polars.attach({}, name={}, bearer_token=os.environ[\"PUBGATE_TOKEN\"])\n\
             print(catalog.{shown})",
            python(&location),
            python(namespace),
        );
        Self { location, duckdb, polars }
    }
}

/// A Python string literal.
fn python(text: &str) -> String {
    let mut literal = String::from('"');
    for letter in text.chars() {
        let _ = match letter {
            '"' | '\\' => write!(literal, "\\{letter}"),
            _ if is_hazardous(letter) => write!(literal, "\\u{:04x}", u32::from(letter)),
            _ => literal.write_char(letter),
        };
    }
    literal + "\""
}
