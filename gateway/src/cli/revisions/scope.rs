//! The state of one namespace and scope: each wire's history, and what is hosted.
//!
//! A gateway of release 0.1.0 does not host catalogs, and plans against each wire's own history.
//! With such a gateway, the methods here also use each wire's own history.

use anyhow::bail;
use futures::future::try_join_all;
use pubgate_catalog::Wire;
use pubgate_client::Client;
use pubgate_openapi::{Code, History, HistoryEntry, Hosted};

use crate::cli::failure::Usage;

pub(super) struct Scope {
    /// The scope's name in messages.
    pub(super) name: String,
    /// The history of each wire on which something has been applied.
    pub(super) histories: Vec<(Wire, History)>,
    /// `None` if the gateway does not host catalogs.
    pub(super) hosted: Option<Hosted>,
}

/// What a scope hosts, or `None` if the gateway does not host catalogs.
pub(in crate::cli) async fn hosted(
    client: &Client,
    namespace: &str,
    scope: &str,
) -> Result<Option<Hosted>, pubgate_client::Error> {
    match client.hosted(namespace, scope).await {
        Err(error) if error.problem().is_some_and(|one| one.code == Code::NotFound) => Ok(None),
        hosted => hosted.map(Some),
    }
}

impl Scope {
    pub(super) async fn read(
        client: &Client,
        namespace: &str,
        scope: &str,
    ) -> anyhow::Result<Self> {
        let read = async |wire| anyhow::Ok((wire, client.history(namespace, scope, wire).await?));
        let mut histories = try_join_all(Wire::all().map(read)).await?;
        histories.retain(|(_, history)| history.sequence > 0);
        // This is read last, so that a plan's baseline is never older than its expected sequence.
        let hosted = hosted(client, namespace, scope).await?;
        Ok(Self { name: format!("scope {scope:?} of {namespace}"), histories, hosted })
    }

    pub(super) fn hosted_wire(&self) -> Option<Wire> {
        self.hosted.as_ref()?.wire.as_ref()?.parse().ok()
    }

    fn history_on(&self, wire: Wire) -> Option<&History> {
        self.histories.iter().find(|(own, _)| *own == wire).map(|(_, history)| history)
    }

    /// The history on `wire`, which defaults to the hosted wire.
    pub(super) fn history(&self, wire: Option<Wire>) -> anyhow::Result<History> {
        let history = match (wire.or(self.hosted_wire()), self.histories.as_slice()) {
            (Some(wire), _) => self.history_on(wire),
            (None, [(one, _), (other, _), ..]) => {
                bail!(Usage(format!(
                    "there are histories on {one} and {other}; choose with --wire"
                )))
            }
            (None, only) => only.first().map(|(_, history)| history),
        };
        Ok(history.cloned().unwrap_or_default())
    }

    /// The `expected_sequence` of the next apply on `wire`.
    pub(super) fn sequence(&self, wire: Wire) -> u64 {
        self.history_on(wire).map_or(0, |history| history.sequence)
    }

    /// The entry that an apply on `wire` would replace.
    pub(super) fn in_force(&self, wire: Wire) -> Option<&HistoryEntry> {
        match &self.hosted {
            Some(hosted) => hosted.entry.as_ref(),
            None => self.baseline(wire).filter(|entry| entry.sequence == self.sequence(wire)),
        }
    }

    /// The entry that a plan on `wire` compares with.
    pub(super) fn baseline(&self, wire: Wire) -> Option<&HistoryEntry> {
        match &self.hosted {
            Some(hosted) => hosted.baseline.as_ref(),
            None => self.history_on(wire)?.entries.first(),
        }
    }

    /// A message to print if a plan on `wire` starts from an empty catalog or from another wire's
    /// entry. Every step from an empty catalog is safe, so a mistyped scope would otherwise go
    /// unnoticed.
    pub(super) fn baseline_notice(&self, wire: Wire) -> Option<String> {
        let Some(HistoryEntry { sequence, identity, .. }) = self.baseline(wire) else {
            let other = self.histories.iter().find(|(_, history)| !history.entries.is_empty());
            let other = other.map(|(other, _)| format!(", not with the history on {other}"));
            return Some(format!(
                "warning: {} has no history on {wire}, so this compares with an empty catalog{}",
                self.name,
                other.unwrap_or_default()
            ));
        };
        (identity.wire != wire.as_str()).then(|| {
            format!(
                "note: this compares with @{sequence} on {}, which was applied last",
                identity.wire
            )
        })
    }
}
