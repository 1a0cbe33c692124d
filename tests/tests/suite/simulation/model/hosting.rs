//! The promises of `docs/hosting.md`. The model takes the order of applies from the order in which
//! their writes land, and not from any time that a replica wrote.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use pubgate_catalog::Wire;
use pubgate_tests::vgi::Failure;
use serde::Deserialize;

use super::writes::Named;
use super::{Model, Moment};

/// The scenario's namespace. The rest of the model ignores the keys in it.
pub(in crate::simulation) const NAMESPACE: &str = "hosted";
/// Violations of a hosting promise are reported under this guarantee.
const HOSTING: u8 = 9;
const REVALIDATE: TimeDelta = TimeDelta::seconds(5);
/// How long a fault may affect later calls: a call's deadline, a rendering's, and `cache.revalidate`.
const AFTER_A_FAULT: TimeDelta = TimeDelta::seconds(25);

#[derive(Clone, Deserialize)]
struct History {
    #[serde(skip)]
    record: String,
    wire: String,
    last_sequence: u64,
    entries: Vec<Applied>,
}

#[derive(Clone, Deserialize)]
struct Applied {
    sequence: u64,
    key: String,
    manifest_id: String,
    /// Its revision is `VIEW replacing VIEW`.
    identity: Named,
}

/// What was hosted from one moment on.
struct Period {
    since: Moment,
    view: Option<String>,
}

#[derive(Default)]
pub(super) struct Hosting {
    /// By the step of each one's last apply.
    histories: BTreeMap<u64, History>,
    periods: Vec<Period>,
    /// The baselines since the last apply. An apply in another wire may overlap a withdrawal, and then
    /// counts as having come first.
    baselines: Vec<String>,
    /// The namespace's keys in the store, each with the step at which it was last written.
    pub(super) keys: BTreeMap<String, u64>,
    /// When a key was last deleted, once any purge has begun.
    purged: Option<Moment>,
}

impl Applied {
    /// The view that this entry holds, and the one that its apply was allowed to drop.
    fn views(&self) -> (&str, &str) {
        self.identity.revision.split_once(" replacing ").unwrap()
    }
}

impl Hosting {
    fn hosted(&self) -> Option<&Applied> {
        let last = self.histories.values().next_back()?;
        last.entries.first().filter(|entry| entry.sequence == last.last_sequence)
    }

    fn baseline(&self) -> Option<&str> {
        Some(self.histories.values().rev().find_map(|history| history.entries.first())?.views().0)
    }
}

pub(super) fn is_hosting_key(key: &str) -> bool {
    key.contains(&format!("/{NAMESPACE}."))
}

impl Model {
    /// The view that an apply would replace now, and the sequence that it would expect in `wire`.
    pub(in crate::simulation) fn hosting_plan(&self, wire: Wire) -> (String, u64) {
        let own = self.hosting.histories.values().find(|history| history.wire == wire.as_str());
        (
            self.hosting.baseline().unwrap_or("nothing").to_owned(),
            own.map_or(0, |own| own.last_sequence),
        )
    }

    pub(in crate::simulation) fn hosted_generation(&self) -> Option<(String, String)> {
        self.hosting.hosted().map(|entry| (entry.key.clone(), entry.manifest_id.clone()))
    }

    pub(in crate::simulation) fn purge_began(&mut self) -> Moment {
        let now = self.event(format_args!("a purge begins"));
        *self.hosting.purged.insert(now)
    }

    /// Only a client's call that ran meanwhile may have left a key, such as a rendering's.
    pub(in crate::simulation) fn purge_finished(&mut self, began: Moment) {
        self.event(format_args!("the purge is done"));
        let is_left = self.hosting.keys.values().any(|written| *written < began.step);
        self.require(
            !is_left && self.hosting.histories.is_empty(),
            HOSTING,
            "a purge left keys behind",
        );
        self.reached("a namespace was purged");
    }

    pub(super) fn hosting_key_written(&mut self, key: &str) {
        self.hosting.keys.insert(key.to_owned(), self.steps);
    }

    pub(super) fn hosting_key_deleted(&mut self, key: &str) {
        let now = self.event(format_args!("store: {key:.34} is deleted"));
        let hosting = &mut self.hosting;
        hosting.keys.remove(key);
        hosting.purged = hosting.purged.and(Some(now));
        let before = hosting.hosted().map(|entry| entry.manifest_id.clone());
        hosting.histories.retain(|_, history| history.record != key);
        let is_same = hosting.hosted().map(|entry| entry.manifest_id.clone()) == before;
        self.require(is_same, HOSTING, "a deletion changed what is hosted");
    }

    pub(super) fn hosted_history_written(&mut self, key: &str, text: &str) {
        let new = History { record: key.to_owned(), ..serde_json::from_str(text).unwrap() };
        let now =
            self.event(format_args!("store: the {} history is at {}", new.wire, new.last_sequence));
        let histories = &self.hosting.histories;
        let old = histories
            .iter()
            .find(|(_, old)| old.wire == new.wire)
            .map(|(step, old)| (*step, old.last_sequence));
        let applied = new
            .entries
            .first()
            .filter(|entry| entry.sequence > old.map_or(0, |(_, sequence)| sequence));
        let place = match (applied, old) {
            (Some(entry), _) => {
                let (view, replaced) = entry.views();
                let baselines = std::mem::take(&mut self.hosting.baselines);
                let is_allowed = |baseline: &str| [view, replaced].contains(&baseline);
                let was_planned = self.hosting.baseline().is_none_or(is_allowed)
                    || old.is_none_or(|(step, _)| {
                        self.hosting.histories.keys().next_back() != Some(&step)
                    }) && baselines.iter().any(|baseline| is_allowed(baseline));
                self.require(
                    was_planned,
                    HOSTING,
                    "an apply dropped a view without being allowed to",
                );
                if self
                    .hosting
                    .histories
                    .values()
                    .next_back()
                    .is_some_and(|last| last.wire != new.wire)
                {
                    self.reached("an apply changed the hosted wire");
                }
                now.step
            }
            (None, Some((step, _))) => step,
            (None, None) => return,
        };
        self.hosting.histories.retain(|_, old| old.wire != new.wire);
        self.hosting.histories.insert(place, new);
        let baseline = self.hosting.baseline().map(String::from);
        self.hosting.baselines.extend(baseline);
        let view = self.hosting.hosted().map(|entry| entry.views().0.to_owned());
        self.hosting.periods.push(Period { since: now, view });
    }

    pub(in crate::simulation) fn hosted_read_began(&mut self, process: usize) -> Moment {
        self.event(format_args!("p{process} #{} reads the hosted catalog", self.steps + 1))
    }

    /// Judges one read by a client that `held` a version before it.
    pub(in crate::simulation) fn hosted_read_ended(
        &mut self,
        process: usize,
        began: Moment,
        held: Option<i64>,
        read: Result<(i64, String), Failure>,
    ) {
        let shown = format!("{read:?}");
        self.event(format_args!("p{process} #{} {shown:.150}", began.step));
        let had_fault = self.processes[process]
            .faults
            .last()
            .is_some_and(|(at, _)| *at + AFTER_A_FAULT > began.at);
        let view = match read {
            Ok((version, view)) => {
                // A namespace that is deployed after a purge counts its versions from the start.
                self.require(
                    held <= Some(version) || self.hosting.purged.is_some(),
                    HOSTING,
                    "a client's version went back",
                );
                if held.is_some_and(|held| held < version) {
                    self.reached("an attached client saw a change");
                }
                Some(view)
            }
            Err(failure) if failure.code == "NOT_FOUND" => {
                if failure.message.contains("withdrawn") {
                    self.reached("a client was told of a withdrawal");
                }
                None
            }
            Err(_) => {
                let is_purging =
                    self.hosting.purged.is_some_and(|last| last.at + REVALIDATE > began.at);
                return self.require(
                    had_fault || is_purging,
                    HOSTING,
                    "a hosted read failed on a healthy store",
                );
            }
        };
        let periods = &self.hosting.periods;
        let oldest = periods.iter().rposition(|period| period.since.at + REVALIDATE < began.at);
        let was_hosted_since = |first: Option<usize>| {
            (first.is_none() && view.is_none())
                || periods[first.unwrap_or(0)..].iter().any(|period| period.view == view)
        };
        let (is_fresh, was_ever_hosted) = (was_hosted_since(oldest), was_hosted_since(None));
        self.require(was_ever_hosted, HOSTING, "a catalog was served that was never applied");
        self.require(is_fresh || had_fault, HOSTING, "a replaced catalog was served for too long");
        if had_fault && view.is_some() {
            self.reached("a hosted catalog was served despite a fault");
        }
    }
}
