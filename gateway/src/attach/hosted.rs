//! Answers calls about hosted catalogs, from the scope's histories and their renderings.
//!
//! A caller who may not read a catalog gets the same error as for one that does not exist. A client
//! is never sent an older version than its handle or its etag shows that it has seen.

use std::sync::Arc;

use futures::{StreamExt, stream};
use pubgate_catalog::profiles::Capabilities;
use pubgate_catalog::rpc::server::{
    self as rpc, Attach, Attachment, Call, CatalogInfo, Error as RpcError, Query, Release, Request,
};
use pubgate_catalog::translate::{profiles_to_bits, read_profiles};
use pubgate_catalog::{Wire, reply};

use super::delivery::{Accepts, Delivery, Reply};
use super::handle::{Handle, Pin, Selection};
use super::renderings::{CachedRendering, Rendering, Renderings};
use super::rpc_error;
use crate::auth::Principal;
use crate::config::Action;
use crate::format::{AppliedEntry, ScopeHistories, ScopeId};
use crate::history::{Histories, KnownScope};
use crate::runtime::Runtime;
use crate::store::CONCURRENT_CALLS;
use crate::text::{echo, short};

/// The services from which hosted calls are answered. It has no state of its own.
pub(crate) struct HostedCatalogs {
    pub(crate) runtime: Arc<Runtime>,
    pub(crate) histories: Arc<Histories>,
    pub(crate) renderings: Arc<Renderings>,
    pub(crate) delivery: Arc<Delivery>,
}

/// The rendering that answers one call.
struct ResolvedRendering {
    rendering: Arc<Rendering>,
    version: u64,
    is_store_up: bool,
}

impl HostedCatalogs {
    /// Answers one call that `caller` made under `/vgi/{scope}`.
    pub(crate) async fn answer(
        &self,
        caller: &Principal,
        scope: &str,
        request: Request,
        accepts: Accepts,
    ) -> Result<Reply, RpcError> {
        let Request { wire, handle, call, .. } = request;
        let handle = || authorize(caller, scope, wire, &handle);
        Ok(match call {
            Call::Catalogs => Box::pin(self.catalogs(caller, scope, wire)).await.into(),
            Call::Attach(attach) => {
                Box::pin(self.attach(caller, scope, wire, &attach)).await?.into()
            }
            Call::Contents { if_none_match } => {
                self.contents(handle()?, if_none_match, accepts).await?
            }
            Call::Version => {
                rpc::version_reply(wire, self.resolve(&handle()?).await?.version.cast_signed())
                    .into()
            }
            Call::Query(query) => self.query(&handle()?, query, accepts).await?,
            Call::CopyFromFormats => handle().map(|_| rpc::no_items_reply(wire))?.into(),
            Call::TransactionBegin => handle().map(|_| rpc::transaction_begin_reply(wire))?.into(),
            Call::TransactionEnd | Call::Detach => handle().map(|_| rpc::empty_reply())?.into(),
        })
    }

    async fn catalogs(&self, caller: &Principal, scope: &str, wire: Wire) -> Vec<u8> {
        let mut namespaces = self.histories.namespaces_in(scope).await;
        namespaces.retain(|namespace| caller.may_in_scope(Action::Read, namespace, scope));
        let describe = |name: String| async move {
            let id = ScopeId { namespace: name.clone(), scope: scope.to_owned() };
            let KnownScope { histories, .. } =
                self.histories.known_scope(&id, |_| true).await.ok()?;
            histories.hosted()?;
            let pinnable =
                histories.entries().filter(|(wire, _)| Some(*wire) == histories.hosted_wire());
            Some(CatalogInfo {
                name,
                releases: pinnable.map(|(_, entry)| release(entry)).collect(),
            })
        };
        let catalogs: Vec<_> =
            stream::iter(namespaces).map(describe).buffered(CONCURRENT_CALLS).collect().await;
        rpc::catalogs_reply(wire, &Vec::from_iter(catalogs.into_iter().flatten()))
    }

    async fn attach(
        &self,
        caller: &Principal,
        scope: &str,
        wire: Wire,
        attach: &Attach,
    ) -> Result<Vec<u8>, RpcError> {
        let id = ScopeId::new(&attach.name, scope).ok().filter(|id| may_read(caller, id));
        let id = id.ok_or_else(|| no_catalog(&attach.name, scope))?;
        let pin = match attach.data_version_spec.as_deref() {
            Some(spec) => Some(self.pin(&id, spec.trim()).await?),
            None => None,
        };
        let implemented = if wire.is_legacy() { Capabilities::default() } else { read_profiles() };
        let selected = implemented.select(&attach.offer, false);
        let selection = Selection { scope: id, wire, profiles: profiles_to_bits(&selected), pin };
        let mut handle = Handle { selection, least_version: 0 };
        let ResolvedRendering { rendering, version, .. } = self.resolve(&handle).await?;
        handle.least_version = version;
        let attachment = Attachment {
            handle: &handle.encode(),
            catalog_version: version.cast_signed(),
            frozen: pin.is_some(),
            default_schema: rendering.snapshot.default_schema(),
            resolved_data_version: attach.data_version_spec.as_deref(),
            implemented: &implemented,
            selected: &selected,
        };
        Ok(rpc::attach_reply(wire, attachment))
    }

    async fn pin(&self, id: &ScopeId, spec: &str) -> Result<Pin, RpcError> {
        let known = self.histories.known_scope(id, |histories| find_pin(histories, spec).is_some());
        let KnownScope { histories, .. } = known.await.map_err(rpc_error)?;
        find_pin(&histories, spec).ok_or_else(|| match histories.baseline() {
            None => no_catalog(&id.namespace, &id.scope),
            Some(newest) => RpcError::not_found(format_args!(
                "the history of {} has no entry {:?}; leave data_version_spec out, or give a revision or \
                 an entry such as @{}, as `pubgate history` lists them",
                id.namespace,
                echo(spec),
                newest.sequence
            )),
        })
    }

    async fn contents(
        &self,
        mut handle: Handle,
        if_none_match: Option<String>,
        accepts: Accepts,
    ) -> Result<Reply, RpcError> {
        // An etag begins with its catalog version, which shows whether the client has already seen
        // a newer version on another replica.
        let client_etag = if_none_match
            .as_deref()
            .and_then(|etag| Some((etag, etag.split_once('-')?.0.parse::<u64>().ok()?)));
        let attached_at = handle.least_version;
        handle.least_version = attached_at.max(client_etag.map_or(0, |(_, version)| version));
        match (self.resolve(&handle).await, client_etag) {
            (Ok(ResolvedRendering { rendering, is_store_up, .. }), _) => {
                self.delivery
                    .deliver(&rendering.contents, if_none_match.as_deref(), accepts, is_store_up)
                    .await
            }
            // The store is down, and the client already holds something newer than this replica
            // does.
            (Err(error), Some((etag, version))) if error == behind() && version >= attached_at => {
                Ok(reply::not_modified(version.cast_signed(), etag).into())
            }
            (Err(error), _) => Err(error),
        }
    }

    async fn query(
        &self,
        handle: &Handle,
        query: Query,
        accepts: Accepts,
    ) -> Result<Reply, RpcError> {
        let ResolvedRendering { rendering, .. } = self.resolve(handle).await?;
        let is_listing = matches!(
            query,
            Query::Schemas
                | Query::Tables(_)
                | Query::Views(_)
                | Query::Functions(..)
                | Query::Macros(..)
                | Query::Indexes(_)
        );
        let answer = move || Reply::encode(rendering.snapshot.answer(&query)?, accepts);
        match is_listing {
            true => self.runtime.compute(answer).await.map_err(rpc_error)?,
            false => answer(),
        }
    }

    /// Finds the entry that a handle selects now, and its rendering.
    async fn resolve(
        &self,
        Handle { selection, least_version }: &Handle,
    ) -> Result<ResolvedRendering, RpcError> {
        let is_recent = |histories: &ScopeHistories| {
            selection.pin.is_some() || histories.version() >= *least_version
        };
        let suffices = |histories: &ScopeHistories| {
            is_recent(histories) && selected(histories, selection).is_some()
        };
        let known = self.histories.known_scope(&selection.scope, suffices).await;
        let KnownScope { histories, is_store_up } = known.map_err(rpc_error)?;
        if !is_store_up && !is_recent(&histories) {
            return Err(behind());
        }
        let (entry, version) =
            selected(&histories, selection).ok_or_else(|| gone(&histories, selection))?;
        match self.renderings.get(selection, entry, version).await {
            Ok(rendering) => Ok(ResolvedRendering { rendering, version, is_store_up }),
            // The new entry cannot be rendered right now. Serve the previous rendering instead, as
            // long as its source envelope is still in the history.
            Err(error) if error.is_transient() => match self.renderings.latest(selection) {
                Some(CachedRendering { version, source, result: Ok(rendering) })
                    if histories.entries().any(|(_, entry)| entry.contents.sha256 == source) =>
                {
                    let is_recent = version >= *least_version;
                    is_recent
                        .then_some(ResolvedRendering { rendering, version, is_store_up: false })
                        .ok_or_else(behind)
                }
                _ => Err(rpc_error(error)),
            },
            Err(error) => Err(rpc_error(error)),
        }
    }
}

fn may_read(caller: &Principal, id: &ScopeId) -> bool {
    caller.may_in_scope(Action::Read, &id.namespace, &id.scope)
}

fn authorize(
    caller: &Principal,
    scope: &str,
    wire: Wire,
    handle: &[u8],
) -> Result<Handle, RpcError> {
    let is_for_this_call = |Handle { selection, .. }: &Handle| {
        selection.scope.scope == scope && selection.wire == wire
    };
    let handle = Handle::decode(handle)
        .filter(is_for_this_call)
        .ok_or_else(RpcError::unrecognized_handle)?;
    let id = &handle.selection.scope;
    if may_read(caller, id) { Ok(handle) } else { Err(no_catalog(&id.namespace, scope)) }
}

/// The selected entry, and the catalog version to report to the client. A pinned entry's version is
/// its sequence number.
fn selected<'a>(
    histories: &'a ScopeHistories,
    selection: &Selection,
) -> Option<(&'a AppliedEntry, u64)> {
    match selection.pin {
        None => Some((histories.hosted()?, histories.version())),
        Some(Pin { wire, sequence }) => {
            Some((histories.record(wire)?.body.entry(sequence)?, sequence))
        }
    }
}

/// Resolves a `data_version_spec`. `@3` names an entry of the hosted wire's history. Any other text
/// names a revision in any wire. A revision that is a digest may be given by its first 12 or more
/// digits, as the command line prints it.
fn find_pin(histories: &ScopeHistories, spec: &str) -> Option<Pin> {
    let sequence = spec.strip_prefix('@').and_then(|number| number.parse::<u64>().ok());
    let (wire, entry) =
        histories.entries().find(|(wire, entry)| match (sequence, &entry.identity.revision) {
            (Some(sequence), _) => {
                Some(*wire) == histories.hosted_wire() && entry.sequence == sequence
            }
            (None, revision) => {
                revision == spec
                    || (pubgate_openapi::is_sha256_hex(revision)
                        && spec.len() >= short(revision).len()
                        && revision.starts_with(spec))
            }
        })?;
    Some(Pin { wire, sequence: entry.sequence })
}

fn release(entry: &AppliedEntry) -> Release {
    Release {
        version: format!("@{}", entry.sequence),
        released_at: Some(entry.applied_at.timestamp_micros()),
        summary: format!("revision {}: {}", entry.identity.revision, entry.changes),
    }
}

fn no_catalog(name: &str, scope: &str) -> RpcError {
    RpcError::not_found(format_args!(
        "scope {:?} has no catalog {:?} that this token may read; check both names, deploy the catalog, or ask \
         for a `read` grant",
        echo(scope),
        echo(name)
    ))
}

/// The error for a selection that has no entry in the history.
fn gone(histories: &ScopeHistories, Selection { scope, pin, .. }: &Selection) -> RpcError {
    match pin {
        _ if histories.version() == 0 => no_catalog(&scope.namespace, &scope.scope),
        Some(Pin { sequence, .. }) => RpcError::not_found(format_args!(
            "entry @{sequence} of {} was withdrawn or has left the history; attach another",
            scope.namespace
        )),
        None => RpcError::not_found(format_args!(
            "the hosted catalog of {} was withdrawn; deploy another",
            scope.namespace
        )),
    }
}

fn behind() -> RpcError {
    RpcError::unavailable(
        "this replica cannot yet read the version that the client has seen; try again shortly",
    )
}
