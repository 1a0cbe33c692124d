//! Records the positions of TOML values.

use super::node::{Entry, Node};
use crate::Rule;
use crate::builder::{DEFAULT_SCHEMA, IntoPath};
use crate::source::{Part, Place};

impl Place {
    /// Reads `name` and `schema`.
    pub(super) fn of_object(kind: &'static str, entry: &Entry) -> Option<Self> {
        let schema =
            entry.read("schema", Node::names).unwrap_or_else(|| DEFAULT_SCHEMA.into_path());
        let name = entry.require("name")?;
        let mut place = Self::object(kind, &schema, name.text()?, name.span());
        place.at_schema = entry.get("schema").map(Node::span);
        Some(place)
    }

    pub(super) fn mark_key(&mut self, rule: Rule, entry: &Entry, key: &'static str) {
        if let Some(node) = entry.get(key) {
            self.mark(Part::Subject(rule), node.span());
        }
    }
}
