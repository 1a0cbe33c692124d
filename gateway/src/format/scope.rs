//! The histories of one namespace and scope, one for each wire, and the hosted catalog that is
//! derived from them.
//!
//! No record names the hosted catalog. It is derived from the histories, so an apply stays one
//! write, and applies by replicas of an earlier release count too.

use std::cmp::Reverse;

use chrono::{DateTime, Utc};
use pubgate_catalog::Wire;
use pubgate_openapi::{History, Hosted, make};
use pubgate_storage::Record;

use super::{AppliedEntry, HistoryId, HistoryRecord};
use crate::error::Error;

/// Names a namespace and one of its shared scopes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ScopeId {
    pub(crate) namespace: String,
    pub(crate) scope: String,
}

impl ScopeId {
    /// Checks both parts by the same rules as an identity's.
    pub(crate) fn new(namespace: &str, scope: &str) -> Result<Self, Error> {
        Ok(HistoryId::new(namespace, scope, Wire::REFERENCE.as_str())?.scope_id())
    }

    pub(crate) fn history(&self, wire: Wire) -> HistoryId {
        HistoryId { namespace: self.namespace.clone(), scope: self.scope.clone(), wire }
    }
}

/// The records of a scope's histories.
#[derive(Clone, Debug)]
pub(crate) struct ScopeHistories {
    /// The history that was applied last comes first.
    records: Vec<(Wire, Record<HistoryRecord>)>,
}

impl ScopeHistories {
    pub(crate) fn new(mut records: Vec<(Wire, Record<HistoryRecord>)>) -> Self {
        records.sort_by_key(|(wire, record)| Reverse((record.body.last_applied_at(), *wire)));
        Self { records }
    }

    /// Returns a copy in which `record` is the record of `wire`, unless the existing record of that
    /// wire is newer.
    pub(crate) fn with(&self, wire: Wire, record: &Record<HistoryRecord>) -> Self {
        let later = self.record(wire).filter(|held| held.sequence > record.sequence);
        let others = self.records.iter().filter(|(own, _)| *own != wire).cloned();
        Self::new(others.chain([(wire, later.unwrap_or(record).clone())]).collect())
    }

    pub(crate) fn records(&self) -> &[(Wire, Record<HistoryRecord>)] {
        &self.records
    }

    pub(crate) fn record(&self, wire: Wire) -> Option<&Record<HistoryRecord>> {
        self.records.iter().find(|(own, _)| *own == wire).map(|(_, record)| record)
    }

    /// Whether records that were read at different moments may show a hosted catalog, or the lack of
    /// one, that the scope never had. For example, a read may see one wire before a purge and another
    /// after it.
    ///
    /// An apply first rewrites the record of the wire that it takes over from. So a record that is
    /// just as its own apply left it was the hosted one when it was read.
    pub(crate) fn may_be_torn(&self) -> bool {
        self.records.first().is_some_and(|(_, record)| record.body.was_rewritten_since_apply())
    }

    pub(crate) fn has_same_records(&self, other: &Self) -> bool {
        Wire::all().all(|wire| {
            self.record(wire).map(Record::version) == other.record(wire).map(Record::version)
        })
    }

    /// The catalog version that attached clients see: the sum of the histories' sequence numbers.
    /// Every apply, and every withdrawal of a current entry, increases it.
    pub(crate) fn version(&self) -> u64 {
        self.records.iter().map(|(_, record)| record.body.last_sequence).sum()
    }

    /// The wire of the history that was applied last.
    pub(crate) fn hosted_wire(&self) -> Option<Wire> {
        self.last_applied_at().map(|_| self.records[0].0)
    }

    pub(crate) fn last_applied_at(&self) -> Option<DateTime<Utc>> {
        self.records.first()?.1.body.last_applied_at()
    }

    /// The entry that readers get. Once it is withdrawn this returns `None` rather than an older
    /// entry, because no plan has approved that change.
    pub(crate) fn hosted(&self) -> Option<&AppliedEntry> {
        self.records.first()?.1.body.current()
    }

    /// The entry that a plan compares with: the newest one that has not been withdrawn.
    pub(crate) fn baseline(&self) -> Option<&AppliedEntry> {
        self.entries().next().map(|(_, entry)| entry)
    }

    /// Every retained entry: the hosted wire's first, and each history's newest first.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (Wire, &AppliedEntry)> {
        (self.records.iter())
            .flat_map(|(wire, record)| record.body.entries.iter().map(|entry| (*wire, entry)))
    }

    /// Each history as the API shows it, in order of wire.
    pub(crate) fn each_shown(&self, id: &ScopeId) -> Vec<(HistoryId, History)> {
        let shown = |wire| Some((id.history(wire), self.record(wire)?.body.shown()));
        Wire::all().filter_map(shown).collect()
    }

    /// The hosted catalog as the API shows it.
    pub(crate) fn shown(&self) -> Hosted {
        make!(Hosted {
            version: self.version(),
            wire: self.hosted_wire().map(|wire| wire.to_string()),
            entry: self.hosted().map(AppliedEntry::shown),
            baseline: self.baseline().map(AppliedEntry::shown),
        })
    }
}
