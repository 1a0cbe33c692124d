//! Taking, renewing and giving up a build lease.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::RETRY_AFTER;
use axum::response::{IntoResponse, Response};
use pubgate_openapi::{Descriptor, Lease};

use super::caller::Caller;
use super::extract::{IdentityQuery, Namespace, Query};
use super::publication::{PRIVATE, descriptor};
use super::{App, Refusal};
use crate::config::Action;
use crate::leases::LeaseOutcome;

const DEFAULT_WAIT: f64 = 20.0;
const LONGEST_WAIT: f64 = 120.0;

/// Wait for the publication, or for the lease to build it
///
/// Needs `publish`. A lease lasts 30 seconds unless it is renewed.
#[utoipa::path(
    post,
    path = "/v1/catalogs/{namespace}/publication/lease",
    tag = "leases",
    params(
        Namespace,
        IdentityQuery,
        ("wait" = Option<f64>, Query, minimum = 0, description = "Seconds to wait: 20 by default, and never more than 120"),
        ("lease" = Option<String>, Query, description = "Renews this lease, without waiting"),
    ),
    responses(
        (status = 200, description = "The identity is published", body = Descriptor),
        (status = 201, description = "The caller holds the lease, and should build", body = Lease),
        (status = 202, description = "Another worker is still building",
         headers(("Retry-After" = u64, description = "Seconds"))),
    ),
)]
pub(super) async fn acquire(
    caller: Caller,
    State(app): State<Arc<App>>,
    namespace: Namespace,
    Query(mut query): Query<IdentityQuery>,
) -> Result<Response, Refusal> {
    let target = caller.target(Action::Publish, query.take_identity(namespace))?;
    let wait =
        Duration::try_from_secs_f64(query.wait.unwrap_or(DEFAULT_WAIT).clamp(-1.0, LONGEST_WAIT))
            .map_err(|_| Refusal::invalid("`wait` must be a number of seconds, 0 or more"))?;
    let outcome = match &query.lease {
        Some(lease) => app.leases.renew(&target, lease).await?,
        None => app.leases.acquire(&target, wait).await?,
    };
    Ok(match outcome {
        LeaseOutcome::Published(served) => descriptor(&served),
        LeaseOutcome::Build(lease) => (StatusCode::CREATED, [PRIVATE], Json(lease)).into_response(),
        LeaseOutcome::Wait => (StatusCode::ACCEPTED, [(RETRY_AFTER, "1")]).into_response(),
    })
}

/// Give up a lease
///
/// Needs `publish`. If another worker now holds the lease, nothing changes.
#[utoipa::path(
    delete,
    path = "/v1/catalogs/{namespace}/publication/lease",
    tag = "leases",
    params(Namespace, IdentityQuery, ("lease" = String, Query, description = "The lease to give up")),
    responses((status = 204, description = "The caller no longer holds the lease")),
)]
pub(super) async fn release(
    caller: Caller,
    State(app): State<Arc<App>>,
    namespace: Namespace,
    Query(mut query): Query<IdentityQuery>,
) -> Result<StatusCode, Refusal> {
    let target = caller.target(Action::Publish, query.take_identity(namespace))?;
    let lease = query.lease.ok_or_else(|| Refusal::invalid("give the `lease` to give up"))?;
    app.leases.release(&target, &lease).await?;
    Ok(StatusCode::NO_CONTENT)
}
