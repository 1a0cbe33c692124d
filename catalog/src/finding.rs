//! The result of checking a catalog: a summary if it is valid, and otherwise the findings. Both own
//! their data and have a bounded size.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Rule;

/// One broken rule, and where.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The rule.
    pub rule: Rule,
    /// The place and the cause, in words. Names in it are quoted, with control characters escaped.
    pub message: String,
    /// The path of the schema.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<Vec<String>>,
    /// The name of the table, view, function, macro or index.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<String>,
    /// The id of the constraint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub constraint_id: Option<String>,
    /// The path of the column.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column_path: Option<Vec<String>>,
}

impl Finding {
    /// A finding about the catalog as a whole.
    pub fn new(rule: Rule, message: impl Into<String>) -> Self {
        Self {
            rule,
            message: message.into(),
            schema: None,
            object: None,
            constraint_id: None,
            column_path: None,
        }
    }
}

/// Formats the finding like a compiler diagnostic: `error[rule]: message`.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{}]: {}", self.rule.severity(), self.rule, self.message)
    }
}

/// Why bytes are not a valid catalog.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Invalid {
    /// The errors: at least one and at most 100.
    pub findings: Vec<Finding>,
    /// The warnings that were found along with the errors.
    pub warnings: Vec<Finding>,
}

impl From<Finding> for Invalid {
    fn from(finding: Finding) -> Self {
        Self { findings: vec![finding], warnings: Vec::new() }
    }
}

/// Shows the first error and the number of further errors.
impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.findings.as_slice() {
            [] => f.write_str("invalid catalog"),
            [only] => f.write_str(&only.message),
            [first, rest @ ..] => write!(f, "{} (and {} more)", first.message, rest.len()),
        }
    }
}

impl std::error::Error for Invalid {}

/// Facts about a valid catalog, small enough to store.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The catalog version; 0 means unknown.
    pub catalog_version: i64,
    /// The catalog's etag, of at most 1 KiB.
    pub etag: Option<String>,
    /// The number of objects of each kind.
    pub counts: Counts,
    /// The capability profiles that a client must have selected to read the catalog, sorted.
    pub required_profiles: Vec<String>,
    /// Warnings about things that DuckDB's client may refuse.
    pub warnings: Vec<Finding>,
}

/// The number of rows in each of the six categories.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// Schemas.
    pub schemas: u64,
    /// Tables.
    pub tables: u64,
    /// Views.
    pub views: u64,
    /// Function overloads.
    pub functions: u64,
    /// Macro families.
    pub macros: u64,
    /// Indexes.
    pub indexes: u64,
}
