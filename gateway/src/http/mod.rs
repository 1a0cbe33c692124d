//! The HTTP routes. A handler authorizes the caller, translates the request and calls one service.
//!
//! The token is checked before any cache, store or body is touched. Every error is a problem
//! document with a request id, and the public router has no `/internal` route.

mod admin;
mod caller;
mod document;
mod extract;
mod health;
mod lease;
mod listing;
mod objects;
mod observe;
mod publication;
mod refusal;
mod revisions;
mod rpc;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use axum::Router;
use pubgate_openapi::Code;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub(crate) use self::caller::Caller;
pub(crate) use self::extract::Query;
use self::observe::Observe;
pub(crate) use self::refusal::{PROBLEM_JSON, Refusal};
pub(crate) use self::rpc::{Cors, Proxy};
use crate::attach::HostedCatalogs;
use crate::auth::{Authenticator, RateLimiter, RevokedTokens};
use crate::catalogs::CatalogCache;
use crate::history::Histories;
use crate::intake::Intake;
use crate::leases::Leases;
use crate::maintenance::Maintenance;
use crate::objects::Objects;
use crate::publications::Publications;
use crate::runtime::Runtime;
use crate::telemetry::Metrics;
use crate::workers::Workers;

/// The services that handlers call, and whether the replica is ready.
pub(crate) struct App {
    pub(crate) runtime: Arc<Runtime>,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) authenticator: Authenticator,
    pub(crate) revoked: Arc<RevokedTokens>,
    pub(crate) rate_limiter: RateLimiter,
    pub(crate) workers: Arc<Workers>,
    pub(crate) intake: Arc<Intake>,
    pub(crate) objects: Arc<Objects>,
    pub(crate) publications: Arc<Publications>,
    pub(crate) leases: Arc<Leases>,
    pub(crate) histories: Arc<Histories>,
    pub(crate) catalogs: Arc<CatalogCache>,
    pub(crate) maintenance: Arc<Maintenance>,
    pub(crate) hosted: HostedCatalogs,
    pub(crate) proxy: Proxy,
    pub(crate) cors: Cors,
    /// The public listener, as readers reach it.
    pub(crate) public_url: url::Url,
    pub(crate) ready: AtomicBool,
}

type Routes = OpenApiRouter<Arc<App>>;

fn public_routes() -> Routes {
    Routes::new()
        .routes(routes!(publication::describe, publication::publish))
        .routes(routes!(publication::reply))
        .routes(routes!(listing::list_readable))
        .routes(routes!(lease::acquire, lease::release))
        .routes(routes!(revisions::plan))
        .routes(routes!(revisions::apply))
        .routes(routes!(revisions::current))
        .routes(routes!(revisions::hosted))
        .routes(routes!(revisions::history))
        .routes(routes!(revisions::history_entry))
}

fn internal_routes() -> Routes {
    Routes::new()
        .routes(routes!(admin::warm))
        .routes(routes!(admin::import))
        .routes(routes!(admin::invalidate))
        .routes(routes!(listing::list))
        .routes(routes!(admin::purge))
        .routes(routes!(admin::revoke, admin::revocations))
        .routes(routes!(admin::collect))
        .routes(routes!(admin::verify))
        .routes(routes!(health::metrics))
}

fn health_routes() -> Routes {
    Routes::new().routes(routes!(health::alive)).routes(routes!(health::ready))
}

/// The routes for workers and readers.
pub(crate) fn public(app: &Arc<App>) -> Router {
    let routes = Router::from(public_routes().merge(health_routes()));
    let unknown =
        "the public listener has no such route; see /docs. Operators use the internal one";
    finish(
        routes.merge(objects::routes()).merge(rpc::routes()).merge(document::routes()),
        unknown,
        app,
    )
}

/// The routes for operators, with the console's `pages`.
pub(crate) fn internal(app: &Arc<App>, pages: Router<Arc<App>>) -> Router {
    let routes = Router::from(internal_routes().merge(health_routes()));
    let unknown = "the internal listener has no such route; see /docs. Workers use the public one";
    finish(routes.merge(document::routes()).merge(pages), unknown, app)
}

/// The routes for the gateway's own read-back, which serve only signed objects. `base` is the path
/// prefix that a reverse proxy would strip.
pub(crate) fn objects_only(app: &Arc<App>, base: &str) -> Router {
    let routes = match base.trim_end_matches('/') {
        "" => objects::routes(),
        base => Router::new().nest(base, objects::routes()),
    };
    finish(routes, "this listener serves only objects", app)
}

fn finish(routes: Router<Arc<App>>, unknown: &'static str, app: &Arc<App>) -> Router {
    let wrong = || Refusal::new(Code::MethodNotAllowed, "this route takes the methods in `Allow`");
    routes
        .fallback(async move || Refusal::new(Code::NotFound, unknown))
        .method_not_allowed_fallback(async move || wrong())
        .layer(Observe::new(app.metrics.clone()))
        .with_state(app.clone())
}
