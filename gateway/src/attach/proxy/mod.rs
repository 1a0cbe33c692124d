//! A reverse proxy for a worker. It decodes only `catalog_attach` and `catalog_contents` calls, and
//! streams every other call through.
//!
//! The worker authorizes every call. A snapshot is sent only after the worker has accepted that
//! call's credentials and handle. The snapshot must have been built for the same attach request
//! and, unless the `[workers]` entry is `shared`, the same credentials. Any call that the proxy
//! cannot answer is forwarded to the worker.

mod build;
mod contents;
mod decode;
mod identity;
mod inline;
mod limit;
mod notes;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::http::{HeaderMap, StatusCode};
use pubgate_catalog::Wire;
use pubgate_catalog::rpc;
use pubgate_catalog::rpc::server::{
    Attach, Call as RpcCall, Error as RpcError, Method, MethodKind, Request,
};
use tokio::time::timeout;

use self::decode::{DecodedReply, encoding};
use self::identity::Identities;
use self::inline::InlineContents;
use self::limit::BuildLimit;
use self::notes::SnapshotNotes;
use super::{Accepts, Delivery, Reply, decompress};
use crate::attachments::{Attachments, Table};
use crate::config::{self, Config};
use crate::intake::Intake;
use crate::leases::Leases;
use crate::objects::Objects;
use crate::publications::Publications;
use crate::runtime::Runtime;
use crate::telemetry::Metrics;
use crate::workers::{Call, Payload, Upstream, WorkerReply};

/// The largest request that the proxy buffers and decodes. It is small because the worker has not
/// yet authorized the caller.
const MAX_DECODED_BYTES: u64 = 256 << 10;
/// How long a caller waits for the record of an attachment to be read or written.
const RECORD_WAIT: Duration = Duration::from_secs(3);

/// The services that the proxy calls.
pub(crate) struct ProxyServices {
    pub(crate) runtime: Arc<Runtime>,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) attachments: Arc<Attachments>,
    pub(crate) intake: Arc<Intake>,
    pub(crate) objects: Arc<Objects>,
    pub(crate) publications: Arc<Publications>,
    pub(crate) leases: Arc<Leases>,
    pub(crate) delivery: Arc<Delivery>,
}

/// One `[workers]` entry that has `proxy = true`.
pub(crate) struct ProxiedWorker {
    pub(crate) upstream: Upstream,
    name: String,
    max_age: Duration,
    max_raw_bytes: u64,
    retention: Duration,
    table: Table,
    identities: Identities,
    notes: SnapshotNotes,
    build_limit: BuildLimit,
    inline: Arc<InlineContents>,
    services: Arc<ProxyServices>,
}

/// The proxy's response to a caller.
pub(crate) enum Answer {
    Worker(Box<WorkerReply>),
    /// The gateway's own body, with the headers of the worker's replies to this caller.
    Gateway(Result<Reply, RpcError>, HeaderMap),
}

impl From<WorkerReply> for Answer {
    fn from(reply: WorkerReply) -> Self {
        Self::Worker(Box::new(reply))
    }
}

impl From<RpcError> for Answer {
    fn from(error: RpcError) -> Self {
        Self::Gateway(Err(error), HeaderMap::new())
    }
}

impl ProxiedWorker {
    /// The proxied workers in `config`, by name.
    pub(crate) fn all(
        config: &Config,
        services: ProxyServices,
    ) -> anyhow::Result<BTreeMap<String, Self>> {
        let services = Arc::new(services);
        let inline = InlineContents::new(config, &services);
        let mut workers = BTreeMap::new();
        for (name, entry) in &config.workers {
            let config::Worker { url, proxy: Some(settings), .. } = entry else { continue };
            let keys = config.url_signing_keys()?;
            let key =
                keys.first().context("the proxy needs `urls.signing_keys` or `auth.secret`")?;
            let upstream = Upstream::new(config, name, url, settings);
            services.metrics.add_proxy(name);
            let worker = Self {
                upstream: upstream.with_context(|| format!("workers.{name}"))?,
                name: name.clone(),
                max_age: settings.max_age,
                max_raw_bytes: config.limits.raw_bytes,
                retention: config.retention.attachment,
                table: Table::new(name, settings.max_attachments),
                identities: Identities::new(key, name, entry, settings.shared),
                notes: SnapshotNotes::new(),
                build_limit: BuildLimit::new(settings.max_snapshots),
                inline: inline.clone(),
                services: services.clone(),
            };
            workers.insert(name.clone(), worker);
        }
        Ok(workers)
    }

    /// Answers a call to a method of a VGI protocol. `method` is `None` if the gateway does not
    /// know the method or must not decode the call. Such a call is forwarded as it is.
    pub(crate) async fn answer(
        &self,
        call: &Call,
        method: Option<Method>,
        body: Payload,
        accepts: Accepts,
    ) -> Answer {
        let answer = match method {
            Some(method) if [rpc::ATTACH, rpc::CONTENTS].contains(&method.name()) => {
                Box::pin(self.decode_and_answer(call, method, body, accepts)).await
            }
            _ => self.forward(call, method, body).await,
        };
        let answer = match answer.unwrap_or_else(Answer::from) {
            Answer::Worker(reply) if !reply.is_rpc_reply() => {
                let status = reply.status.as_u16();
                let error =
                    self.upstream.failure(format_args!("answered HTTP {status} with no VGI reply"));
                let error = if status >= 400 { error.with_status(status) } else { error };
                Answer::Gateway(Err(error), reply.headers_without_body())
            }
            answer => answer,
        };
        self.count_failure(answer)
    }

    /// Forwards a request that is not a VGI call, such as a client's capability probe.
    pub(crate) async fn relay(&self, call: &Call, body: Payload) -> Answer {
        self.count_failure(
            self.upstream.send(call, body).await.map_or_else(Answer::from, Answer::from),
        )
    }

    fn count_failure(&self, answer: Answer) -> Answer {
        if let Answer::Gateway(Err(error), _) = &answer
            && error.code() == "UNAVAILABLE"
        {
            let cause = if error.status() == 504 { "timeout" } else { "no_reply" };
            self.services.metrics.proxy_failure(&self.name, cause);
        }
        answer
    }

    async fn forward(
        &self,
        call: &Call,
        method: Option<Method>,
        body: Payload,
    ) -> Result<Answer, RpcError> {
        let reply = self.upstream.send(call, body).await?;
        // Write methods whose names end in `_get` are for writing rows, and do not change the
        // catalog.
        let alters =
            |method: Method| method.kind() == MethodKind::Write && !method.name().ends_with("_get");
        if method.is_some_and(alters)
            && reply.status == StatusCode::OK
            && !reply.headers.contains_key("x-vgi-rpc-error")
        {
            self.notes.note_write(self.services.runtime.now());
        }
        Ok(reply.into())
    }

    async fn decode_and_answer(
        &self,
        call: &Call,
        method: Method,
        mut body: Payload,
        accepts: Accepts,
    ) -> Result<Answer, RpcError> {
        let request = body
            .gather(MAX_DECODED_BYTES)
            .await?
            .and_then(|sent| method.decode(&decompress(encoding(&call.headers)?, sent).ok()?).ok());
        match request {
            Some(Request { wire, call: RpcCall::Attach(attach), .. }) => {
                self.attach(call, wire, &attach, body).await
            }
            Some(Request { wire, handle, call: RpcCall::Contents { if_none_match }, .. }) => {
                let load = contents::Load {
                    call,
                    wire,
                    handle,
                    if_none_match,
                    accepts,
                    headers: HeaderMap::new(),
                };
                self.contents(load, body).await
            }
            _ => {
                if method.name() == rpc::CONTENTS {
                    self.services.metrics.proxy_fallback(&self.name, "unreadable");
                }
                self.forward(call, None, body).await
            }
        }
    }

    /// Forwards an attach, and records the attachment. The reply waits for the record to be
    /// written, because the client's next call may reach another replica.
    async fn attach(
        &self,
        call: &Call,
        wire: Wire,
        attach: &Attach,
        body: Payload,
    ) -> Result<Answer, RpcError> {
        let mut reply = self.upstream.send(call, body).await?;
        let DecodedReply::Result(cell) = self.decode(&mut reply).await? else {
            return Ok(reply.into());
        };
        let Ok(result) = rpc::attach_result(&cell, wire) else { return Ok(reply.into()) };
        if result.supports_catalog_contents {
            let ProxyServices { runtime, attachments, .. } = &*self.services;
            let expires_at = runtime.now() + self.retention;
            let attachment = self.identities.attachment(call, wire, attach, &result, expires_at);
            let (attachments, table, worker) =
                (attachments.clone(), self.table.clone(), self.name.clone());
            let recording = runtime.detached(async move {
                // The timeout also bounds how many of these tasks pile up while the store is
                // failing.
                let cause =
                    match timeout(4 * RECORD_WAIT, attachments.record(&table, attachment)).await {
                        Ok(Ok(())) => return Ok(()),
                        Ok(Err(error)) => error.to_string(),
                        Err(_) => "the store took too long".to_owned(),
                    };
                tracing::warn!(
                    worker,
                    cause,
                    "cannot record an attachment; its calls will be forwarded"
                );
                Ok(())
            });
            timeout(RECORD_WAIT, recording).await.ok();
        }
        Ok(reply.into())
    }
}
