//! Authenticates the console's viewers. A browser sends its Basic password with every request to
//! this listener, even one that another site triggers. Basic authentication is therefore accepted
//! only by the console's pages, which change nothing.

use std::sync::Arc;

use axum::extract::{FromRequestParts, Path};
use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use axum::response::Redirect;
use base64::prelude::{BASE64_STANDARD, Engine};
use pubgate_openapi::{Code, Identity};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::links::{self, Href};
use super::page::Frame;
use crate::config::Action;
use crate::http::Caller;
use crate::http::Query;
use crate::http::{App, Refusal};

/// What a token may see: all of a namespace on which it has `admin`, and otherwise what it may
/// read.
pub(super) struct Viewer(Caller);

impl Viewer {
    pub(super) fn administers(&self, namespace: &str) -> bool {
        self.0.0.may(Action::Admin, namespace)
    }

    pub(super) fn sees_namespace(&self, namespace: &str) -> bool {
        self.administers(namespace) || self.0.0.may(Action::Read, namespace)
    }

    pub(super) fn sees(&self, identity: &Identity) -> bool {
        self.administers(&identity.namespace) || self.0.0.may_read(identity)
    }

    /// Fails unless the viewer may see the namespace, and `scope` in it if one is given.
    pub(super) fn require(&self, namespace: &str, scope: Option<&str>) -> Result<(), Refusal> {
        self.0
            .require(Action::Admin, namespace, None)
            .or_else(|_| self.0.require(Action::Read, namespace, scope))
    }
}

/// A viewer who has signed in.
pub(super) struct SignedIn {
    pub(super) viewer: Viewer,
    pub(super) app: Arc<App>,
}

/// A request for a page of the namespace in the path, by a viewer who may see that namespace.
pub(super) struct NamespaceRequest {
    pub(super) app: Arc<App>,
    pub(super) viewer: Viewer,
    pub(super) namespace: String,
    /// The path's `{revision}`, or empty if the route has none.
    pub(super) revision: String,
    /// The frame of the namespace's own page.
    pub(super) frame: Frame,
}

impl SignedIn {
    pub(super) fn frame(&self) -> Frame {
        Frame::signed_in(&self.viewer.0.0.subject, self.app.runtime.now())
    }
}

impl FromRequestParts<Arc<App>> for SignedIn {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Refusal> {
        let token = token(&parts.headers).ok_or_else(sign_in)?;
        let caller = Caller::with_token(app, &token).await?;
        caller
            .require_somewhere(Action::Admin)
            .or_else(|_| caller.require_somewhere(Action::Read))?;
        Ok(Self { viewer: Viewer(caller), app: app.clone() })
    }
}

impl FromRequestParts<Arc<App>> for NamespaceRequest {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Refusal> {
        #[derive(Deserialize)]
        struct Segments {
            namespace: String,
            #[serde(default)]
            revision: String,
        }
        let signed_in = SignedIn::from_request_parts(parts, app).await?;
        let path = Path::from_request_parts(parts, app).await;
        let Path(Segments { namespace, revision }) =
            path.map_err(|_| Refusal::invalid("the path is not UTF-8"))?;
        signed_in.viewer.require(&namespace, None)?;
        let frame = signed_in.frame().enter(&namespace, links::namespace(&namespace));
        Ok(Self { app: signed_in.app, viewer: signed_in.viewer, namespace, revision, frame })
    }
}

/// A bearer token, or a Basic password. The user name is ignored.
fn token(headers: &HeaderMap) -> Option<String> {
    let (scheme, credentials) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    let token = match scheme.to_ascii_lowercase().as_str() {
        "bearer" => credentials.to_owned(),
        "basic" => {
            let pair = BASE64_STANDARD.decode(credentials.trim()).ok()?;
            String::from_utf8_lossy(&pair).rsplit_once(':')?.1.to_owned()
        }
        _ => return None,
    };
    Some(token.trim().to_owned()).filter(|token| !token.is_empty())
}

fn sign_in() -> Refusal {
    Refusal::new(
        Code::Unauthenticated,
        "these pages need a token that has the `read` or the `admin` action",
    )
}

#[derive(Deserialize)]
pub(super) struct Switch {
    from: Option<String>,
}

/// Handles **Change token**. A browser prompts for a password only after a 401. So this notes a
/// hash of the current credentials in the URL, and answers 401 until the browser sends different
/// ones.
pub(super) async fn switch(
    headers: HeaderMap,
    Query(Switch { from }): Query<Switch>,
) -> Result<Redirect, Refusal> {
    let sent = headers.get(AUTHORIZATION).ok_or_else(sign_in)?;
    let mark = hex::encode(&Sha256::digest(sent)[..4]);
    match from {
        None => Ok(Redirect::to(&Href::new(links::SWITCH).with("from", mark).to_string())),
        Some(from) if from == mark => Err(sign_in()),
        Some(_) => Ok(Redirect::to(links::HOME)),
    }
}
