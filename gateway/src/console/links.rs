//! The console's URLs. A path holds only a checked namespace, hex digits and numbers; all other
//! text goes into the query, percent-encoded.

use std::fmt;

use pubgate_openapi::HistoryEntry;
use url::form_urlencoded::byte_serialize;

use crate::history::StoredCatalog;

pub(super) const HOME: &str = "/console";
/// This cannot clash with a namespace's pages, because no namespace begins with `-`.
pub(super) const SWITCH: &str = "/console/-/switch";

/// A path and query on this listener.
#[derive(Clone)]
pub(super) struct Href(String);

impl Href {
    pub(super) fn new(path: impl Into<String>) -> Self {
        Self(path.into())
    }

    /// Adds a query field.
    pub(super) fn with(mut self, field: &str, value: impl ToString) -> Self {
        let separator = if self.0.contains('?') { "&" } else { "?" };
        self.0.extend([separator, field, "="]);
        self.0.extend(byte_serialize(value.to_string().as_bytes()));
        self
    }

    /// Adds a query field, unless its value is absent or empty.
    pub(super) fn with_some(self, field: &str, value: Option<impl ToString>) -> Self {
        let value = value.map(|value| value.to_string()).filter(|value| !value.is_empty());
        value.into_iter().fold(self, |href, value| href.with(field, value))
    }
}

impl fmt::Display for Href {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Names a revision in a URL: `KEY` for a live publication, or `KEY@SEQUENCE` for a history entry.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Reference {
    pub(super) key: String,
    pub(super) sequence: Option<u64>,
}

impl Reference {
    pub(super) fn parse(text: &str) -> Option<Self> {
        Some(match text.split_once('@') {
            Some((key, sequence)) => {
                Self { key: key.into(), sequence: Some(sequence.parse().ok()?) }
            }
            None => Self::live(text),
        })
    }

    pub(super) fn live(key: &str) -> Self {
        Self { key: key.to_owned(), sequence: None }
    }
}

impl From<&StoredCatalog> for Reference {
    fn from(revision: &StoredCatalog) -> Self {
        Self { key: revision.target.key.clone(), sequence: revision.sequence }
    }
}

impl From<&HistoryEntry> for Reference {
    fn from(entry: &HistoryEntry) -> Self {
        Self { key: entry.key.clone(), sequence: Some(entry.sequence) }
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.key)?;
        self.sequence.iter().try_for_each(|sequence| write!(f, "@{sequence}"))
    }
}

/// Makes the URLs of the pages of one revision's catalog.
#[derive(Clone)]
pub(super) struct CatalogLinks(String);

impl CatalogLinks {
    pub(super) fn new(namespace: &str, revision: &Reference) -> Self {
        Self(format!("{HOME}/{namespace}/catalogs/{revision}"))
    }

    pub(super) fn of(revision: &StoredCatalog) -> Self {
        Self::new(revision.target.namespace(), &revision.into())
    }

    pub(super) fn browse(&self) -> Href {
        Href::new(&self.0)
    }

    /// The page of the catalog objects with this name. The query has one `schema` field for each
    /// part of the schema's path.
    pub(super) fn object(&self, schema: &[String], name: &str) -> Href {
        let page = Href(format!("{}/object", self.0));
        schema.iter().fold(page, |href, part| href.with("schema", part)).with("name", name)
    }
}

pub(super) fn namespace(namespace: &str) -> Href {
    Href(format!("{HOME}/{namespace}"))
}

pub(super) fn history(namespace: &str, scope: &str, wire: impl ToString) -> Href {
    Href(format!("{HOME}/{namespace}/history")).with("scope", scope).with("wire", wire)
}

/// The form that chooses two revisions.
pub(super) fn plans(namespace: &str) -> Href {
    Href(format!("{HOME}/{namespace}/plan"))
}

/// The plan from `from` to `to`. Without `from`, it starts from an empty catalog.
pub(super) fn plan(namespace: &str, from: Option<&Reference>, to: &Reference) -> Href {
    plans(namespace).with("from", from.map(Reference::to_string).unwrap_or_default()).with("to", to)
}
