//! Plan and apply, `current` and `history`.

use std::sync::Arc;

use axum::Json;
use axum::extract::rejection::PathRejection;
use axum::extract::{FromRequest, Path, Request, State};
use axum::http::header::{CONTENT_TYPE, ETAG};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use pubgate_openapi::{
    ApplyRequest, Current, History, HistoryEntry, Hosted, Identity, Plan, PlanRequest,
};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use utoipa::IntoParams;

use super::caller::Caller;
use super::extract::{JsonBody, Namespace, Query};
use super::publication::{PRIVATE, freshness, holds};
use super::{App, Refusal};
use crate::config::Action;
use crate::format::{HistoryId, ScopeId, Target};
use crate::history::ApplyCommand;

/// The size limit of an apply's body. It fits the ids of about 250,000 allowed steps.
const MAX_APPLY_MIB: usize = 16;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct HistoryQuery {
    /// The shared scope.
    #[param(min_length = 1, max_length = 512, example = "public")]
    scope: String,
    /// The protocol version.
    #[param(example = "vgi.v3/3.2")]
    wire: String,
}

/// Plan a change
///
/// Needs `read`. The steps from `current`, or from `from`, to a publication or a history entry.
/// It writes nothing.
#[utoipa::path(
    post,
    path = "/v1/catalogs/{namespace}/plan",
    tag = "revisions",
    params(Namespace),
    request_body = PlanRequest,
    responses(
        (status = 200, description = "One step for each edit", body = Plan),
        (status = 404, description = "`not_published`"),
    ),
)]
pub(super) async fn plan(
    caller: Caller,
    State(app): State<Arc<App>>,
    Namespace(namespace): Namespace,
    request: Request,
) -> Result<Response, Refusal> {
    let PlanRequest { identity, from, sha256, .. } =
        body::<_, 1>(&caller, Action::Read, &namespace, request).await?;
    let target = |identity| target(&caller, Action::Read, &namespace, identity);
    let (new, old) = (target(identity)?, from.map(target).transpose()?);
    let plan = app.histories.plan(&new, sha256.as_deref(), old.as_ref()).await?;
    Ok(([PRIVATE], Json(plan)).into_response())
}

/// Apply a plan
///
/// Needs `apply`. Moves `current` in one conditional write. Repeating an apply that has won gives
/// the same answer. A stale or blocked apply writes nothing.
#[utoipa::path(
    post,
    path = "/v1/catalogs/{namespace}/apply",
    tag = "revisions",
    params(Namespace),
    request_body = ApplyRequest,
    responses(
        (status = 200, description = "The entry that this apply made", body = HistoryEntry),
        (status = 404, description = "`not_published`"),
        (status = 409, description = "`stale_plan` or `plan_blocked`, with all `blockers`"),
    ),
)]
pub(super) async fn apply(
    caller: Caller,
    State(app): State<Arc<App>>,
    Namespace(namespace): Namespace,
    request: Request,
) -> Result<Json<HistoryEntry>, Refusal> {
    let ApplyRequest { identity, sha256, expected_sequence, allow, .. } =
        body::<_, MAX_APPLY_MIB>(&caller, Action::Apply, &namespace, request).await?;
    let target = target(&caller, Action::Apply, &namespace, identity)?;
    let subject = caller.0.subject.to_string();
    let command = ApplyCommand { target, sha256, expected_sequence, allow, subject };
    Ok(Json(app.histories.apply(command).await?))
}

/// Get the current revision
///
/// Needs `read`. The descriptor of what was applied last, with a URL of the history's own copy.
#[utoipa::path(
    get,
    path = "/v1/catalogs/{namespace}/current",
    tag = "revisions",
    params(Namespace, HistoryQuery),
    responses(
        (status = 200, description = "The current revision", body = Current,
         headers(("ETag" = String, description = "Covers the whole descriptor, URL included"))),
        (status = 304, description = "`If-None-Match` names this descriptor"),
        (status = 404, description = "`not_published`: nothing was applied, or it was withdrawn"),
    ),
)]
pub(super) async fn current(
    caller: Caller,
    State(app): State<Arc<App>>,
    Namespace(namespace): Namespace,
    Query(query): Query<HistoryQuery>,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    describe(&app, &history_id(&caller, &namespace, &query)?, None, &headers).await
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct ScopeQuery {
    /// The shared visibility scope.
    #[param(min_length = 1, max_length = 512, example = "public")]
    scope: String,
}

/// Get the hosted catalog
///
/// Needs `read`. The entry that clients attach under `/vgi/{scope}`: the one applied last, in any wire.
#[utoipa::path(
    get,
    path = "/v1/catalogs/{namespace}/hosted",
    tag = "revisions",
    params(Namespace, ScopeQuery),
    responses((status = 200, description = "Version 0 before the first apply", body = Hosted)),
)]
pub(super) async fn hosted(
    caller: Caller,
    State(app): State<Arc<App>>,
    Namespace(namespace): Namespace,
    Query(ScopeQuery { scope }): Query<ScopeQuery>,
) -> Result<Response, Refusal> {
    caller.require(Action::Read, &namespace, Some(&scope))?;
    let histories = app.histories.read_scope(&ScopeId::new(&namespace, &scope)?).await?;
    Ok(([PRIVATE], Json(histories.shown())).into_response())
}

/// Get the history
///
/// Needs `read`. The retained applies, newest first, without URLs.
#[utoipa::path(
    get,
    path = "/v1/catalogs/{namespace}/history",
    tag = "revisions",
    params(Namespace, HistoryQuery),
    responses((status = 200, description = "Empty before the first apply", body = History)),
)]
pub(super) async fn history(
    caller: Caller,
    State(app): State<Arc<App>>,
    Namespace(namespace): Namespace,
    Query(query): Query<HistoryQuery>,
) -> Result<Response, Refusal> {
    let history = app.histories.read(&history_id(&caller, &namespace, &query)?).await?.shown();
    Ok(([PRIVATE], Json(history)).into_response())
}

/// Get an older revision
///
/// Needs `read`. As `current`, for any entry that the history still holds.
#[utoipa::path(
    get,
    path = "/v1/catalogs/{namespace}/history/{sequence}",
    tag = "revisions",
    params(Namespace, ("sequence" = u64, Path, description = "The entry's number"), HistoryQuery),
    responses(
        (status = 200, description = "That revision", body = Current),
        (status = 304, description = "`If-None-Match` names this descriptor"),
        (status = 404, description = "`not_published`: the history has no such entry"),
    ),
)]
pub(super) async fn history_entry(
    caller: Caller,
    State(app): State<Arc<App>>,
    path: Result<Path<(String, u64)>, PathRejection>,
    Query(query): Query<HistoryQuery>,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    let malformed = |_| Refusal::invalid("the path must end in an entry's `sequence` number");
    let Path((namespace, sequence)) = path.map_err(malformed)?;
    describe(&app, &history_id(&caller, &namespace, &query)?, Some(sequence), &headers).await
}

async fn describe(
    app: &App,
    id: &HistoryId,
    sequence: Option<u64>,
    headers: &HeaderMap,
) -> Result<Response, Refusal> {
    let described = app.histories.describe_applied(id, sequence, freshness(headers)).await?;
    let json = serde_json::to_vec(&described).expect("a descriptor is plain data");
    let tag = format!("\"{}\"", hex::encode(&Sha256::digest(&json)[..16]));
    Ok(match holds(headers, &tag) {
        true => (StatusCode::NOT_MODIFIED, [PRIVATE], [(ETAG, tag)]).into_response(),
        false => {
            ([PRIVATE], [(ETAG, tag)], [(CONTENT_TYPE, "application/json")], json).into_response()
        }
    })
}

/// Checks that the caller has `action` on the namespace, and only then reads the JSON body.
async fn body<T: DeserializeOwned, const MAX_MIB: usize>(
    caller: &Caller,
    action: Action,
    namespace: &str,
    request: Request,
) -> Result<T, Refusal> {
    caller.require(action, namespace, None)?;
    Ok(JsonBody::<T, MAX_MIB>::from_request(request, &()).await?.0)
}

fn target(
    caller: &Caller,
    action: Action,
    namespace: &str,
    mut identity: Identity,
) -> Result<Target, Refusal> {
    if !identity.namespace.is_empty() && identity.namespace != namespace {
        let detail =
            format!("an identity's `namespace` must be {namespace}, as in the path, or absent");
        return Err(Refusal::invalid(detail));
    }
    namespace.clone_into(&mut identity.namespace);
    caller.target(action, identity)
}

fn history_id(
    caller: &Caller,
    namespace: &str,
    query: &HistoryQuery,
) -> Result<HistoryId, Refusal> {
    caller.require(Action::Read, namespace, Some(&query.scope))?;
    Ok(HistoryId::new(namespace, &query.scope, &query.wire)?)
}
