//! A grant's `claims`: conditions on a token's claims, all of which must hold.

use serde_json::Value;

use super::Pattern;
use super::reader::Section;

/// One claim, and the values that satisfy it.
#[derive(Clone, Debug)]
pub(crate) struct ClaimCondition {
    /// The path to the claim through nested JSON objects. A name in the path may contain dots.
    path: Vec<String>,
    any_of: Vec<Pattern>,
}

impl ClaimCondition {
    /// Reads a TOML table of conditions. A nested TOML table matches a nested JSON object.
    pub(super) fn read_all(section: &Section, within: &[String]) -> Vec<Self> {
        let mut conditions = Vec::new();
        for key in section.keys() {
            let path = [within, std::slice::from_ref(key)].concat();
            let found = if section.is_table(key) {
                section.section(key, |section| Self::read_all(section, &path))
            } else {
                vec![Self { path, any_of: section.list(key) }]
            };
            if section.is_empty(key) {
                section
                    .fault(key, "is empty; give the value that the claim must have, or * for any");
            }
            conditions.extend(found);
        }
        conditions
    }

    /// Whether the claim matches or, for an array, any element does. Numbers and booleans are
    /// compared as text.
    pub(crate) fn holds_in(&self, claims: &Value) -> bool {
        let matches = |text: &str| self.any_of.iter().any(|pattern| pattern.matches(text));
        let is_match = |value: &Value| match value {
            Value::String(text) => matches(text),
            Value::Number(_) | Value::Bool(_) => matches(&value.to_string()),
            Value::Null | Value::Array(_) | Value::Object(_) => false,
        };
        match self.path.iter().try_fold(claims, |object, name| object.get(name)) {
            Some(Value::Array(members)) => members.iter().any(is_match),
            claim => claim.is_some_and(is_match),
        }
    }
}
