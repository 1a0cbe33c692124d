//! Authenticates and authorizes callers. A refusal depends only on the token and the request, so it
//! does not reveal whether a namespace or a publication exists.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use pubgate_openapi::{Code, Identity, validate_namespace};

use super::{App, Refusal};
use crate::auth::Principal;
use crate::config::Action;
use crate::format::Target;
use crate::intake::BudgetOwner;
use crate::text::echo;

/// An authenticated caller who is within the rate limit. A handler takes it as its first argument,
/// so that the token is checked before anything else is parsed.
pub(crate) struct Caller(pub(crate) Arc<Principal>);

/// A caller who has the `admin` action on some namespace.
pub(crate) struct Operator(pub(crate) Caller);

impl Caller {
    pub(crate) async fn with_token(app: &App, token: &str) -> Result<Self, Refusal> {
        let principal = app.authenticator.authenticate(token).await?;
        tracing::record_all!(
            tracing::Span::current(),
            issuer = principal.issuer,
            subject = principal.subject
        );
        app.revoked.check(&principal)?;
        let too_fast = |wait| Refusal::busy("this subject is past its rate; slow down", wait);
        app.rate_limiter.admit(&principal).map_err(too_fast)?;
        Ok(Self(principal))
    }

    /// Fails unless the caller has `action` on a namespace, and in `scope` if one is given.
    pub(crate) fn require(
        &self,
        action: Action,
        namespace: &str,
        scope: Option<&str>,
    ) -> Result<(), Refusal> {
        validate_namespace(namespace)?;
        match scope {
            None if self.0.may(action, namespace) => Ok(()),
            Some(scope) if self.0.may_in_scope(action, namespace, scope) => Ok(()),
            None => Err(forbidden(action, &format!("namespace {namespace}"))),
            Some(scope) => {
                Err(forbidden(action, &format!("scope {:?} of {namespace}", echo(scope))))
            }
        }
    }

    pub(crate) fn require_somewhere(&self, action: Action) -> Result<(), Refusal> {
        self.0.may_somewhere(action).then_some(()).ok_or_else(|| forbidden(action, "any namespace"))
    }

    /// Authorizes `action` on `identity`, and returns its target. An attachment is bound to this
    /// caller's issuer and subject.
    pub(crate) fn target(&self, action: Action, mut identity: Identity) -> Result<Target, Refusal> {
        self.require(action, &identity.namespace, None)?;
        if identity.attachment.is_some() && identity.scope.is_none() {
            identity = identity.owned_by(&self.0.issuer, &self.0.subject);
        }
        let target = Target::new(identity)?;
        if let Some(scope) = &target.identity.scope {
            self.require(action, target.namespace(), Some(scope))?;
        }
        Ok(target)
    }

    pub(crate) fn budget_owner(&self) -> BudgetOwner {
        BudgetOwner::Subject(self.0.id.clone())
    }
}

impl Operator {
    pub(crate) fn new(caller: Caller) -> Result<Self, Refusal> {
        caller.require_somewhere(Action::Admin).map(|()| Self(caller))
    }

    pub(crate) fn reaches(&self, namespace: &str) -> bool {
        self.0.0.may(Action::Admin, namespace)
    }

    pub(crate) fn require(&self, namespace: &str) -> Result<(), Refusal> {
        self.0.require(Action::Admin, namespace, None)
    }

    pub(crate) fn require_everywhere(&self) -> Result<(), Refusal> {
        let everywhere = self.0.0.may_everywhere(Action::Admin);
        everywhere.then_some(()).ok_or_else(|| forbidden(Action::Admin, "namespace *"))
    }
}

impl FromRequestParts<Arc<App>> for Caller {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Refusal> {
        let header = parts.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok());
        match header.and_then(|header| header.split_once(' ')) {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => {
                Self::with_token(app, token.trim()).await
            }
            _ => Err(Refusal::new(
                Code::Unauthenticated,
                "send `Authorization: Bearer` and a token, such as one from `pubgate token`",
            )),
        }
    }
}

impl FromRequestParts<Arc<App>> for Operator {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Refusal> {
        Self::new(Caller::from_request_parts(parts, app).await?)
    }
}

pub(crate) fn forbidden(action: Action, what: &str) -> Refusal {
    Refusal::new(
        Code::Forbidden,
        format!("this token has no `{action}` on {what}; ask for a grant"),
    )
}
