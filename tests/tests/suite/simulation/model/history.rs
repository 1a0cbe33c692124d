//! Checks the history. A write advances its sequence by at most one, and every answer matches a state
//! that the history had during the request.

use pubgate_openapi::{Current, HistoryEntry, Problem};
use pubgate_storage::Clock;
use pubgate_tests::gateway::Answer;
use serde::Deserialize;

use super::answers::Sent;
use super::writes::Named;
use super::{Model, Moment};

/// The replicas' `retention.history`.
pub(in crate::simulation) const RETAINED_ENTRIES: usize = 2;

/// The fields that the model reads from a history's record.
#[derive(Clone, Default, Deserialize)]
pub(super) struct HistoryRecord {
    last_sequence: u64,
    entries: Vec<Applied>,
}

#[derive(Clone, PartialEq, Deserialize)]
struct Applied {
    sequence: u64,
    manifest_id: String,
    identity: Named,
    contents: Named,
    copy: Named,
}

impl HistoryRecord {
    fn entry(&self, sequence: u64) -> Option<&Applied> {
        self.entries.iter().find(|entry| entry.sequence == sequence)
    }

    pub(super) fn names(&self, copy: &str) -> bool {
        self.entries.iter().any(|entry| entry.copy.name == copy)
    }
}

impl Model {
    pub(super) fn history(&self) -> &HistoryRecord {
        &self.history_states.last().expect("there is one from the start").1
    }

    /// The states that the history has had since `began`.
    fn history_since(&self, began: Moment) -> impl Iterator<Item = &HistoryRecord> {
        let first =
            self.history_states.iter().rposition(|(written, _)| *written < began).unwrap_or(0);
        self.history_states[first..].iter().map(|(_, state)| state)
    }

    /// The `expected_sequence` and `sha256` that a plan for `revision` would give now.
    pub(in crate::simulation) fn planned(&self, revision: &str) -> Option<(u64, String)> {
        let latest = self.generations.iter().rfind(|generation| generation.revision == revision)?;
        Some((self.history().last_sequence, latest.sha256.clone()))
    }

    pub(super) fn history_written(&mut self, text: &str) {
        let (old, new): (_, HistoryRecord) =
            (self.history().clone(), serde_json::from_str(text).unwrap());
        let kept: Vec<_> = new.entries.iter().map(|entry| entry.sequence).collect();
        self.event(format_args!("store: the history is at {} with {kept:?}", new.last_sequence));
        let next = old.last_sequence + 1;
        let in_order = (old.last_sequence..=next).contains(&new.last_sequence);
        self.require(in_order, 2, "the history's sequence skipped or went back");
        for entry in new.entries.iter().filter(|entry| !old.entries.contains(entry)) {
            self.require(entry.sequence == next, 2, "an apply replaced another");
            let is_whole = self.objects.get(&entry.copy.name) == Some(&true);
            self.require(is_whole, 1, "a copy was not read back before it was applied");
            let is_withdrawn = self.withdrawn.contains(&entry.manifest_id);
            self.require(!is_withdrawn, 6, "a withdrawn generation was applied");
        }
        for entry in old.entries.iter().filter(|entry| !new.entries.contains(entry)) {
            let aged_out = new.entries.len() == RETAINED_ENTRIES
                && entry.sequence < new.entries[RETAINED_ENTRIES - 1].sequence;
            let mut requested =
                self.generations.iter().filter(|generation| generation.invalidation_requested);
            let has_reason = aged_out || requested.any(|g| g.sha256 == entry.contents.sha256);
            self.require(has_reason, 4, "an entry left the history without a reason");
        }
        self.history_states.push((Moment { step: self.steps, at: self.clock.now() }, new));
    }

    pub(super) fn check_withdrawal(&mut self, id: &str) {
        let is_left = self.history().entries.iter().any(|entry| entry.manifest_id == id);
        self.require(!is_left, 6, "a withdrawn generation stayed in the history");
        self.withdrawn.insert(id.to_owned());
    }

    pub(super) fn check_applied(
        &mut self,
        sent: &Sent,
        expected: u64,
        sha256: &str,
        answer: &Answer,
    ) {
        let told: HistoryEntry = answer.parse();
        let is_stored =
            self.history_since(sent.began).filter_map(|p| p.entry(expected + 1)).any(|entry| {
                (&entry.identity.revision, &*entry.contents.sha256) == (&sent.revision, sha256)
            });
        let is_as_asked = (told.sequence, &*told.sha256) == (expected + 1, sha256);
        self.require(is_stored && is_as_asked, 3, "an apply was acknowledged and not stored");
        self.reached("an apply won");
    }

    pub(super) fn check_stale(&mut self, expected: u64, problem: &Problem, answer: &Answer) {
        self.require(problem.code.to_string() == "stale_plan", 4, "an empty plan was blocked");
        if answer.text().contains("stale_sequence") {
            self.require(self.history().last_sequence > expected, 4, "a conflict had no rival");
            self.reached("an apply lost its race");
        }
    }

    pub(super) fn check_current(&mut self, sent: &Sent, answer: &Answer, ended: Moment) {
        let told = (answer.status == 200).then(|| answer.parse::<Current>());
        let wanted = told.as_ref().map(|told| (told.sequence, &told.descriptor.sha256));
        let matches_a_state = self.history_since(sent.began).any(|state| {
            let current = state.entry(state.last_sequence);
            current.map(|entry| (entry.sequence, &entry.contents.sha256)) == wanted
        });
        self.require(matches_a_state, 2, "`current` matches no state during the request");
        if let Some(told) = told {
            self.check_url(sent, &told.descriptor, ended);
        }
    }
}
