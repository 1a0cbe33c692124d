//! Plans, applies and histories.

use std::collections::HashSet;
use std::fmt;

use chrono::{DateTime, Utc};
use pubgate_catalog::plan as catalog;
use serde::{Deserialize, Serialize};

use crate::{Counts, Descriptor, Identity, strict};

/// Asks what would change if a publication were applied.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct PlanRequest {
    /// A publication or history entry, in a shared scope. Its `namespace` may be left out.
    #[serde(deserialize_with = "strict::identity")]
    pub identity: Identity,
    /// What to compare it with, in place of `current`. Such a plan is for reading, not for `apply`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(deserialize_with = "strict::optional_identity")]
    pub from: Option<Identity>,
    /// Selects the envelope by its digest, if the identity has been published with several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
}

/// The steps from one catalog to another.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Plan {
    /// Whether `apply` accepts every step without `allow`.
    pub supported: bool,
    /// One step for each edit.
    pub steps: Vec<Step>,
    /// The digest of the new catalog, to be sent to `apply`. Absent in a plan between files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
    /// The sequence number of `current`, 0 before the first apply, to be sent to `apply`. Absent
    /// unless the plan is against `current`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected_sequence: Option<u64>,
}

impl Plan {
    /// The steps that `apply` refuses, given the ids in `allow`.
    pub fn blocked<'a>(&'a self, allow: &'a [String]) -> impl Iterator<Item = &'a Step> {
        let allowed: HashSet<&String> = allow.iter().collect();
        let is_allowed = move |step: &Step| step.ids().any(|id| allowed.contains(id));
        self.steps.iter().filter(move |step| !step.class.is_supported() && !is_allowed(step))
    }
}

impl From<catalog::Plan> for Plan {
    fn from(plan: catalog::Plan) -> Self {
        let supported = plan.supported();
        Self {
            supported,
            steps: plan.steps.into_iter().map(Step::from).collect(),
            ..Self::default()
        }
    }
}

/// One edit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Step {
    /// Names this step in `allow`. The same edit always has the same id.
    #[cfg_attr(feature = "utoipa", schema(example = "drop_column:main.orders:note"))]
    pub id: String,
    /// What is done.
    pub kind: StepKind,
    /// How much it matters.
    pub class: StepClass,
    /// What it is done to, for people.
    #[cfg_attr(feature = "utoipa", schema(example = "main.orders.note"))]
    pub object: String,
    /// The path of the schema.
    #[serde(default)]
    pub schema: Vec<String>,
    /// The name of the table, view, function, macro or index.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The path of the column.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column_path: Option<Vec<String>>,
    /// The id of the constraint.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub constraint_id: Option<String>,
    /// The edit and its effects, in words.
    pub consequence: String,
    /// The old value of what changes, for people. Absent if it is added.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<String>,
    /// The new value of what changes, for people. Absent if it is dropped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
    /// Another id that names this step in `allow`, because an earlier release gave it to this edit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub former_id: Option<String>,
    /// The catalog objects that are added or dropped with this one, and so have no steps of their
    /// own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub includes: Vec<String>,
    /// For a breaking step, up to 100 views and macros that it may break.
    #[serde(default)]
    pub dependents: Vec<Dependent>,
    /// How many further dependents are not listed.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub dependents_omitted: u64,
}

impl Step {
    /// The ids that name this step in `allow`.
    pub fn ids(&self) -> impl Iterator<Item = &String> {
        [&self.id].into_iter().chain(&self.former_id)
    }
}

impl From<catalog::Step> for Step {
    fn from(step: catalog::Step) -> Self {
        let dependent = |dependent: catalog::Dependent| Dependent {
            kind: dependent.kind.to_owned(),
            object: dependent.object,
            schema: dependent.schema,
            name: dependent.name,
            unreadable: dependent.unreadable,
            through: dependent.through,
        };
        Self {
            id: step.id,
            kind: StepKind(step.kind.to_string()),
            class: StepClass(step.class.to_string()),
            object: step.object,
            schema: step.schema,
            name: step.name,
            column_path: step.column_path,
            constraint_id: step.constraint_id,
            consequence: step.consequence,
            before: step.before,
            after: step.after,
            former_id: step.former_id,
            includes: step.includes,
            dependents: step.dependents.into_iter().map(dependent).collect(),
            dependents_omitted: step.dependents_omitted,
        }
    }
}

macro_rules! open_enumeration {
    ($(#[$doc:meta])* $name:ident of $known:ty) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            /// The name as it was sent.
            pub fn as_str(&self) -> &str {
                &self.0
            }

            /// Returns the parsed value, or `None` if this release does not know it.
            pub fn known(&self) -> Option<$known> {
                <$known>::ALL.iter().copied().find(|known| known.as_str() == self.0)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        #[cfg(feature = "utoipa")]
        impl utoipa::ToSchema for $name {}

        #[cfg(feature = "utoipa")]
        impl utoipa::PartialSchema for $name {
            fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
                use utoipa::openapi::schema::{AnyOfBuilder, ObjectBuilder, Schema, Type};
                let text = || ObjectBuilder::new().schema_type(Type::String);
                let known = text().enum_values(Some(<$known>::ALL.iter().map(|v| v.as_str())));
                let newer = text().description(Some("A value from a newer gateway."));
                Schema::AnyOf(AnyOfBuilder::new().item(known).item(newer).build()).into()
            }
        }
    };
}

open_enumeration! {
    /// What a step does, such as `drop_constraint`. New kinds may appear.
    StepKind of catalog::Kind
}

open_enumeration! {
    /// `safe`, `relaxing`, `tightening` or `breaking`. New classes may appear.
    StepClass of catalog::Class
}

impl StepClass {
    /// Whether `apply` accepts such a step without `allow`. For an unknown class this is false.
    pub fn is_supported(&self) -> bool {
        self.known().is_some_and(catalog::Class::is_supported)
    }
}

/// A view or macro that a breaking step may break.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Dependent {
    /// `view` or `macro`.
    pub kind: String,
    /// Its qualified name, for people.
    pub object: String,
    /// The path of its schema.
    pub schema: Vec<String>,
    /// Its name.
    pub name: String,
    /// False if it uses the step's object. True if its SQL could not be analysed, so it may or may
    /// not.
    pub unreadable: bool,
    /// The view or macro through which it uses the object. Absent if it does so itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub through: Option<String>,
}

/// Makes a publication the current entry, if the plan is not stale.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ApplyRequest {
    /// A publication or history entry, in a shared scope. Its `namespace` may be left out.
    #[serde(deserialize_with = "strict::identity")]
    pub identity: Identity,
    /// The plan's `sha256`.
    #[cfg_attr(feature = "utoipa", schema(pattern = "^[0-9a-fA-F]{64}$"))]
    pub sha256: String,
    /// The plan's `expected_sequence`.
    pub expected_sequence: u64,
    /// The ids of the tightening and breaking steps to accept.
    #[serde(default)]
    pub allow: Vec<String>,
}

/// One reason why `apply` wrote nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Blocker {
    /// `stale_sequence`, `stale_sha256` or `not_allowed`. New reasons may appear.
    pub reason: String,
    /// The reason, in words.
    pub message: String,
    /// With `not_allowed`: the id to add to `allow`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// With `not_allowed`: the step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<Step>,
}

/// One successful apply.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct HistoryEntry {
    /// 1 for the first apply, and greater for each later one.
    pub sequence: u64,
    /// What was applied.
    pub identity: Identity,
    /// The key of that identity.
    pub key: String,
    /// The generation that was applied. Send it with `key` to invalidate or withdraw this entry's
    /// envelope.
    pub manifest_id: String,
    /// SHA-256 of the uncompressed envelope, in hex.
    pub sha256: String,
    /// Bytes in the uncompressed envelope.
    pub raw_size: u64,
    /// The number of catalog objects of each kind.
    pub counts: Counts,
    /// When it was applied.
    pub applied_at: DateTime<Utc>,
    /// The subject of the token that applied it.
    pub applied_by: String,
    /// The steps of its plan, by class.
    pub changes: Changes,
}

/// How many steps of each class a plan had.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Changes {
    /// Safe steps.
    pub safe: u64,
    /// Relaxing steps. Undoing one is a tightening step, which needs `allow`.
    pub relaxing: u64,
    /// Tightening steps, each of which was named in `allow`.
    pub tightening: u64,
    /// Breaking steps, each of which was named in `allow`.
    pub breaking: u64,
}

impl From<&Plan> for Changes {
    fn from(plan: &Plan) -> Self {
        let mut changes = Self::default();
        for step in &plan.steps {
            *match step.class.known() {
                Some(catalog::Class::Safe) => &mut changes.safe,
                Some(catalog::Class::Relaxing) => &mut changes.relaxing,
                Some(catalog::Class::Tightening) => &mut changes.tightening,
                _ => &mut changes.breaking,
            } += 1;
        }
        changes
    }
}

/// `2 safe, 1 breaking`, or `no changes`.
impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = [self.safe, self.relaxing, self.tightening, self.breaking];
        let parts: Vec<_> = (counts.iter().zip(catalog::Class::ALL))
            .filter(|(count, _)| **count > 0)
            .map(|(count, class)| format!("{count} {class}"))
            .collect();
        f.pad(&if parts.is_empty() { "no changes".to_owned() } else { parts.join(", ") })
    }
}

/// The entries that are kept for one namespace, scope and wire.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct History {
    /// The `expected_sequence` of the next apply: 0 before the first.
    pub sequence: u64,
    /// The sequence number of the entry that is current; null if there is none.
    pub current: Option<u64>,
    /// Newest first.
    pub entries: Vec<HistoryEntry>,
}

/// What readers of a namespace and scope attach: the entry that was applied last, in any wire.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Hosted {
    /// The catalog version that attached clients see. It is 0 before the first apply, and increases
    /// whenever `entry` changes.
    pub version: u64,
    /// The wire of the history that was applied last, to which a pin such as `@3` refers.
    pub wire: Option<String>,
    /// The hosted entry. Null before the first apply, and after the entry was withdrawn.
    pub entry: Option<HistoryEntry>,
    /// The entry that a plan compares with: `entry` or, after a withdrawal, the newest one left.
    pub baseline: Option<HistoryEntry>,
}

/// The descriptor of a history entry.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Current {
    /// Its URL leads to the history's own copy, which is kept at least until `retain_until`.
    #[serde(flatten)]
    pub descriptor: Descriptor,
    /// The entry's sequence number.
    pub sequence: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_step_from_a_newer_gateway_is_kept_and_blocks_until_allowed() {
        let step = json!({
            "id": "shard_table:main.t", "kind": "shard_table", "class": "costly",
            "object": "main.t", "consequence": "Shards it.", "shards": 4,
        });
        let plan: Plan =
            serde_json::from_value(json!({"supported": false, "steps": [step]})).unwrap();
        assert_eq!(
            (plan.steps[0].kind.as_str(), plan.steps[0].kind.known()),
            ("shard_table", None)
        );
        assert_eq!(plan.blocked(&[]).count(), 1);
        assert_eq!(plan.blocked(&["shard_table:main.t".into()]).count(), 0);
    }
}
