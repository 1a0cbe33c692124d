//! Grants, in the form that both settings and tokens use.

use serde::{Deserialize, Deserializer, Serialize};

/// What a grant allows. `Publish` includes `Read`, and no other action includes another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Action {
    /// Get descriptors, plans and history
    Read,
    /// Publish and take build leases; includes read
    Publish,
    /// Apply a revision, which makes it current
    Apply,
    /// Use the internal listener and the console
    Admin,
}

impl Action {
    pub(crate) const NAMES: [(&str, Self); 4] = [
        ("read", Self::Read),
        ("publish", Self::Publish),
        ("apply", Self::Apply),
        ("admin", Self::Admin),
    ];
}

impl std::fmt::Display for Action {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// Exact text or, with a trailing `*`, a prefix.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Pattern(String);

impl Pattern {
    /// Parses a subject or scope pattern that an operator typed.
    pub(crate) fn of_text(text: &str) -> Result<Self, String> {
        if text.is_empty() {
            return Err("is empty; write * to match everything".into());
        }
        Ok(Self(text.into()))
    }

    /// Parses a namespace pattern. Fails if no valid namespace could match it.
    pub(crate) fn of_namespaces(text: &str) -> Result<Self, String> {
        if text != "*" {
            pubgate_openapi::validate_namespace(text.strip_suffix('*').unwrap_or(text))
                .map_err(|cause| format!("{cause}; a trailing * matches a prefix"))?;
        }
        Ok(Self(text.into()))
    }

    pub(crate) fn everything() -> Self {
        Self("*".into())
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        match self.0.strip_suffix('*') {
            Some(prefix) => text.starts_with(prefix),
            None => text == self.0,
        }
    }
}

/// Allows `actions` in the matching namespaces, both on the caller's own attachments and in the
/// shared `scopes`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Grant {
    pub(crate) namespace: Pattern,
    #[serde(deserialize_with = "known_actions")]
    pub(crate) actions: Vec<Action>,
    #[serde(default, deserialize_with = "null_as_empty", skip_serializing_if = "Vec::is_empty")]
    pub(crate) scopes: Vec<Pattern>,
}

/// Ignores unknown actions, because a token may be meant for a later release.
fn known_actions<'de, D: Deserializer<'de>>(claim: D) -> Result<Vec<Action>, D::Error> {
    let names = Vec::<String>::deserialize(claim)?;
    let named = Action::NAMES.iter().filter(|(name, _)| names.iter().any(|given| given == name));
    Ok(named.map(|&(_, action)| action).collect())
}

fn null_as_empty<'de, D: Deserializer<'de>>(claim: D) -> Result<Vec<Pattern>, D::Error> {
    Option::deserialize(claim).map(Option::unwrap_or_default)
}
