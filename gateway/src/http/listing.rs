//! Lists publications. An operator sees all of a namespace's, and a reader those that it may read.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use pubgate_openapi::{PublicationPage, PublicationState};
use serde::Deserialize;
use utoipa::IntoParams;

use super::caller::{Caller, Operator};
use super::extract::Query;
use super::{App, Refusal};
use crate::config::Action;
use crate::store::NamespaceFilter;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct ListQuery {
    /// By default, every namespace on which the token has the action.
    namespace: Option<String>,
    /// With `namespace`: only the keys that begin with these hex digits, and 200 of them at most.
    #[param(pattern = "^[0-9a-fA-F]{4,64}$")]
    key: Option<String>,
    /// The `next_cursor` of the previous page.
    cursor: Option<String>,
    /// Also lists what has expired or was retired.
    #[serde(default)]
    all: bool,
}

/// List publications
#[utoipa::path(
    get,
    path = "/internal/v1/publications",
    tag = "operators",
    params(ListQuery),
    responses((status = 200, description = "One page", body = PublicationPage)),
)]
pub(super) async fn list(
    operator: Operator,
    State(app): State<Arc<App>>,
    Query(query): Query<ListQuery>,
) -> Result<Json<PublicationPage>, Refusal> {
    Ok(Json(page(&app, &operator.0, Action::Admin, &query).await?))
}

/// List the publications that the token may read
///
/// Needs `read`. Those in its scopes, and those of its own attachments.
#[utoipa::path(
    get,
    path = "/v1/publications",
    tag = "publications",
    params(ListQuery),
    responses((status = 200, description = "One page", body = PublicationPage)),
)]
pub(super) async fn list_readable(
    caller: Caller,
    State(app): State<Arc<App>>,
    Query(query): Query<ListQuery>,
) -> Result<Json<PublicationPage>, Refusal> {
    caller.require_somewhere(Action::Read)?;
    let mut page = page(&app, &caller, Action::Read, &query).await?;
    page.publications.retain(|one| caller.0.may_read(&one.identity));
    Ok(Json(page))
}

async fn page(
    app: &App,
    caller: &Caller,
    action: Action,
    query: &ListQuery,
) -> Result<PublicationPage, Refusal> {
    let (namespace, cursor) = (query.namespace.as_deref(), query.cursor.as_deref());
    namespace.map(|namespace| caller.require(action, namespace, None)).transpose()?;
    let granted = |namespace: &str| caller.0.may(action, namespace);
    let mut page = match (namespace, &query.key) {
        (Some(namespace), Some(key)) => app.publications.with_key(namespace, key).await?,
        (Some(namespace), None) => {
            app.publications.list(NamespaceFilter::One(namespace), cursor).await?
        }
        (None, None) => app.publications.list(NamespaceFilter::Where(&granted), cursor).await?,
        (None, Some(_)) => return Err(Refusal::invalid("`key` needs `namespace`")),
    };
    page.publications.retain(|one| query.all || one.state == PublicationState::Live);
    app.histories.mark_hosted(&mut page.publications).await?;
    Ok(page)
}
