//! The operators' routes. Each needs `admin`, and covers only the namespaces on which the
//! token has it.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use pubgate_openapi::{
    GcReport, GcRequest, ImportRequest, InvalidateReply, InvalidateRequest, Published, PurgeReport,
    PurgeRequest, Revocations, RevokeRequest, VerifyReport, VerifyRequest, WarmReport, WarmRequest,
    make,
};

use super::caller::{Operator, forbidden};
use super::extract::JsonBody;
use super::publication::published;
use super::{App, Refusal};
use crate::config::Action;
use crate::format::Target;
use crate::store::NamespaceFilter;

/// Warm a namespace, an identity or a worker's catalog
///
/// Verifies and caches publications on this replica. A publication that is past half its
/// retention is renewed.
#[utoipa::path(
    post,
    path = "/internal/v1/warm",
    tag = "operators",
    request_body = WarmRequest,
    responses(
        (status = 200, description = "One page of outcomes", body = WarmReport),
        (status = 422, description = "`invalid_catalog`: the worker's catalog breaks a rule"),
        (status = 502, description = "`fetch_failed`: the worker returned no catalog"),
    ),
)]
pub(super) async fn warm(
    operator: Operator,
    State(app): State<Arc<App>>,
    JsonBody(request): JsonBody<WarmRequest>,
) -> Result<Json<WarmReport>, Refusal> {
    let WarmRequest { namespace, identity, source, cursor, .. } = request;
    let result = match (namespace, identity, source) {
        (Some(namespace), None, None) => {
            operator.require(&namespace)?;
            return Ok(Json(app.maintenance.warm_namespace(&namespace, cursor.as_deref()).await?));
        }
        (None, Some(identity), None) => {
            operator.require(&identity.namespace)?;
            app.maintenance.warm_identity(Target::new(identity)?).await
        }
        (None, None, Some(source)) => {
            let worker = app.workers.settings(&source);
            if !worker.is_ok_and(|worker| operator.reaches(&worker.namespace)) {
                let unreached = |_| forbidden(Action::Admin, "a source of that name");
                operator.require_everywhere().map_err(unreached)?;
            }
            app.maintenance.warm_source(&source).await?
        }
        _ => return Err(Refusal::invalid("give exactly one of `namespace`, `identity`, `source`")),
    };
    Ok(Json(make!(WarmReport { results: vec![result] })))
}

/// Import an upstream SDK's publication
#[utoipa::path(
    post,
    path = "/internal/v1/import",
    tag = "operators",
    request_body = ImportRequest,
    responses(
        (status = 201, description = "This call's commit won", body = Published),
        (status = 200, description = "The winner's descriptor", body = Published),
        (status = 422, description = "`invalid_catalog`, with `findings`"),
        (status = 502, description = "`fetch_failed`: the object is missing or does not match its manifest"),
    ),
)]
pub(super) async fn import(
    operator: Operator,
    State(app): State<Arc<App>>,
    JsonBody(request): JsonBody<ImportRequest>,
) -> Result<Response, Refusal> {
    operator.require(&request.identity.namespace)?;
    let target = Target::new(request.identity)?.published_by(&operator.0.0.subject);
    Ok(published(
        &app.maintenance.import(&target, request.manifest, operator.0.budget_owner()).await?,
    ))
}

/// Retire one generation
///
/// Takes effect at once on this replica, and within `cache.revalidate` on the others.
#[utoipa::path(
    post,
    path = "/internal/v1/invalidate",
    tag = "operators",
    request_body = InvalidateRequest,
    responses((status = 200, description = "Whether that generation was live", body = InvalidateReply)),
)]
pub(super) async fn invalidate(
    operator: Operator,
    State(app): State<Arc<App>>,
    JsonBody(request): JsonBody<InvalidateRequest>,
) -> Result<Json<InvalidateReply>, Refusal> {
    operator.require(&request.namespace)?;
    Ok(Json(app.maintenance.invalidate(request).await?))
}

/// Collect what has expired
///
/// Needs `admin` on `*`. It never breaks an issued URL, and several replicas may run it at once.
/// It continues past keys that fail, and then answers the last page with 503.
#[utoipa::path(
    post,
    path = "/internal/v1/gc",
    tag = "operators",
    request_body = GcRequest,
    responses((status = 200, description = "One page's counts", body = GcReport)),
)]
pub(super) async fn collect(
    operator: Operator,
    State(app): State<Arc<App>>,
    JsonBody(request): JsonBody<GcRequest>,
) -> Result<Json<GcReport>, Refusal> {
    operator.require_everywhere()?;
    Ok(Json(app.maintenance.collect(request.cursor.as_deref(), request.dry_run).await?))
}

/// Read the store back and report damage
#[utoipa::path(
    post,
    path = "/internal/v1/verify",
    tag = "operators",
    request_body = VerifyRequest,
    responses((status = 200, description = "One page's findings", body = VerifyReport)),
)]
pub(super) async fn verify(
    operator: Operator,
    State(app): State<Arc<App>>,
    JsonBody(request): JsonBody<VerifyRequest>,
) -> Result<Json<VerifyReport>, Refusal> {
    let granted = |namespace: &str| operator.reaches(namespace);
    let filter = match request.namespace.as_deref() {
        Some(namespace) => operator.require(namespace).map(|()| NamespaceFilter::One(namespace))?,
        None => NamespaceFilter::Where(&granted),
    };
    let with_revocations = request.namespace.is_none() && operator.require_everywhere().is_ok();
    let cursor = request.cursor.as_deref();
    Ok(Json(app.maintenance.verify(filter, cursor, with_revocations, request.repair).await?))
}

/// Remove a namespace
///
/// Removes its histories, publications, leases and objects, and so breaks the URLs that were handed
/// out. Repeat the call until `done`.
#[utoipa::path(
    post,
    path = "/internal/v1/purge",
    tag = "operators",
    request_body = PurgeRequest,
    responses((status = 200, description = "What this call removed", body = PurgeReport)),
)]
pub(super) async fn purge(
    operator: Operator,
    State(app): State<Arc<App>>,
    JsonBody(request): JsonBody<PurgeRequest>,
) -> Result<Json<PurgeReport>, Refusal> {
    operator.require(&request.namespace)?;
    Ok(Json(app.maintenance.purge(request.namespace, request.dry_run).await?))
}

/// Revoke tokens
///
/// Needs `admin` on `*`. Takes effect at once on this replica, and within `cache.revalidate` on the others.
#[utoipa::path(
    post,
    path = "/internal/v1/revocations",
    tag = "operators",
    request_body = RevokeRequest,
    responses((status = 200, description = "Every revocation now in force", body = Revocations)),
)]
pub(super) async fn revoke(
    operator: Operator,
    State(app): State<Arc<App>>,
    JsonBody(request): JsonBody<RevokeRequest>,
) -> Result<Json<Revocations>, Refusal> {
    operator.require_everywhere()?;
    Ok(Json(app.revoked.change(request, &operator.0.0.subject).await?))
}

/// List revocations
///
/// Needs `admin` on `*`.
#[utoipa::path(
    get,
    path = "/internal/v1/revocations",
    tag = "operators",
    responses((status = 200, description = "Every revocation in force", body = Revocations)),
)]
pub(super) async fn revocations(
    operator: Operator,
    State(app): State<Arc<App>>,
) -> Result<Json<Revocations>, Refusal> {
    operator.require_everywhere()?;
    Ok(Json(app.revoked.reread().await?))
}
