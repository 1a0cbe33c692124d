//! An authenticated caller. A request is allowed only if one grant covers its action, namespace and
//! scope together.

use std::sync::Arc;

use pubgate_openapi::Identity;

use crate::config::{Action, Grant, Pattern};

/// An authenticated caller.
#[derive(Debug)]
pub(crate) struct Principal {
    pub(crate) issuer: String,
    pub(crate) subject: String,
    /// The issuer and subject joined into one string that is unique to the pair.
    pub(crate) id: Arc<str>,
    /// The token's `jti`.
    pub(super) token_id: Option<String>,
    /// The token's `iat`, in whole seconds.
    pub(super) issued_at: Option<i64>,
    grants: Vec<Grant>,
}

impl Principal {
    pub(crate) fn new(issuer: String, subject: String, grants: Vec<Grant>) -> Self {
        let id = format!("{}:{issuer}{subject}", issuer.len()).into();
        Self { issuer, subject, id, token_id: None, issued_at: None, grants }
    }

    /// Whether `action` is allowed on the caller's attachments, or on the namespace as a whole.
    pub(crate) fn may(&self, action: Action, namespace: &str) -> bool {
        self.allowing(action).any(|grant| grant.namespace.matches(namespace))
    }

    /// Whether `action` is allowed in a shared scope.
    pub(crate) fn may_in_scope(&self, action: Action, namespace: &str, scope: &str) -> bool {
        self.allowing(action).any(|grant| {
            grant.namespace.matches(namespace) && grant.scopes.iter().any(|one| one.matches(scope))
        })
    }

    /// Whether the caller may read a publication: one in its scopes, or of its own attachments.
    pub(crate) fn may_read(
        &self,
        Identity { namespace, scope, issuer, subject, .. }: &Identity,
    ) -> bool {
        match scope {
            Some(scope) => self.may_in_scope(Action::Read, namespace, scope),
            None => {
                self.may(Action::Read, namespace)
                    && (issuer.as_ref(), subject.as_ref())
                        == (Some(&self.issuer), Some(&self.subject))
            }
        }
    }

    /// Whether `action` is allowed on the namespace `*`.
    pub(crate) fn may_everywhere(&self, action: Action) -> bool {
        self.allowing(action).any(|grant| grant.namespace == Pattern::everything())
    }

    /// Whether `action` is allowed on any namespace at all.
    pub(crate) fn may_somewhere(&self, action: Action) -> bool {
        self.allowing(action).next().is_some()
    }

    fn allowing(&self, action: Action) -> impl Iterator<Item = &Grant> {
        let allows = move |&held: &Action| {
            held == action || (held, action) == (Action::Publish, Action::Read)
        };
        self.grants.iter().filter(move |grant| grant.actions.iter().any(allows))
    }
}
