//! The guarantees of `docs/guarantees.md`, as checks on what the store took in and what callers
//! were told. The model shares no code with the gateway, and knows only its stored formats.
//!
//! [`writes`] judges each change to the store, and [`answers`] each answer against those changes.
//! [`history`] does both for apply.

mod answers;
mod history;
mod writes;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Arguments;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use pubgate_openapi::Descriptor;
use pubgate_storage::Clock;
use pubgate_tests::stores::{Call, CallKind, Effect, TestClock};

pub(super) use self::answers::Request;
pub(super) use self::history::KEPT;

pub(super) const MARGIN: TimeDelta = TimeDelta::seconds(60);
/// The most by which a replica's clock is off.
pub(super) const SKEW: TimeDelta = TimeDelta::seconds(5);

type Time = DateTime<Utc>;

/// How a run ended.
pub(super) struct Verdict {
    /// The first guarantee that was broken, and how.
    pub(super) breach: Option<String>,
    /// All that happened until then.
    pub(super) trace: Vec<String>,
    pub(super) situations: BTreeSet<String>,
}

/// The true time, and the order of events within one instant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Moment {
    step: u64,
    at: Time,
}

/// One live state of one identity's record.
struct Generation {
    id: String,
    revision: String,
    record: String,
    sha256: String,
    object: String,
    published_at: Time,
    retain_until: Time,
    born: Moment,
    ended: Option<Moment>,
    /// The first descriptor of it that a caller got.
    described: Option<Descriptor>,
    /// Someone has asked to invalidate it.
    condemned: bool,
    /// A publisher has been told that it made it.
    claimed: bool,
}

/// What one life of a replica has been through.
#[derive(Default)]
struct Process {
    skew: TimeDelta,
    /// When each call that went wrong was made, and the record that it was to read, if any.
    troubles: Vec<(Time, Option<String>)>,
    outages: Vec<Range<Time>>,
    /// When it acknowledged the end of which generation.
    invalidations: Vec<(Moment, usize)>,
    /// For each revision, what it has been serving.
    serving: BTreeMap<String, answers::Serving>,
}

pub(super) struct Model {
    clock: Arc<TestClock>,
    began: Time,
    steps: u64,
    /// In the order of their commits.
    generations: Vec<Generation>,
    processes: Vec<Process>,
    /// The objects in the store, and whether each has been read whole.
    objects: BTreeMap<String, bool>,
    /// The objects that were taken away behind the gateway's back.
    lost: BTreeSet<String>,
    /// The URLs that are out, by expiry.
    urls: BTreeMap<(Time, String), Descriptor>,
    /// The records that are `reaping` markers, with their deadlines.
    markers: BTreeMap<String, Time>,
    leases: BTreeMap<String, writes::Held>,
    granted: BTreeSet<String>,
    /// Each state of the one pointer, and when it was written.
    pointers: Vec<(Moment, history::Pointer)>,
    /// The generations whose withdrawal was acknowledged.
    withdrawn: BTreeSet<String>,
    verdict: Verdict,
}

impl Generation {
    /// Whether it counts as published for a replica whose clock reads `time`.
    fn is_retained(&self, time: Time) -> bool {
        time + MARGIN < self.retain_until
    }
}

impl Model {
    pub(super) fn new(clock: Arc<TestClock>) -> Self {
        Self {
            began: clock.now(),
            pointers: vec![(Moment { step: 0, at: clock.now() }, history::Pointer::default())],
            withdrawn: BTreeSet::new(),
            clock,
            steps: 0,
            generations: Vec::new(),
            processes: Vec::new(),
            objects: BTreeMap::new(),
            lost: BTreeSet::new(),
            urls: BTreeMap::new(),
            markers: BTreeMap::new(),
            leases: BTreeMap::new(),
            granted: BTreeSet::new(),
            verdict: Verdict { breach: None, trace: Vec::new(), situations: BTreeSet::new() },
        }
    }

    pub(super) fn verdict(&mut self) -> Verdict {
        let Verdict { breach, trace, situations } = &mut self.verdict;
        Verdict {
            breach: breach.take(),
            trace: std::mem::take(trace),
            situations: std::mem::take(situations),
        }
    }

    pub(super) fn process_started(&mut self, skew: TimeDelta) -> usize {
        let id = self.processes.len();
        self.processes.push(Process { skew, ..Process::default() });
        self.event(format_args!("p{id} starts, {} ms ahead", skew.num_milliseconds()));
        id
    }

    pub(super) fn troubled(&mut self, process: usize, call: &Call, effect: &Effect) {
        let Call { kind, key } = call;
        let now = self.event(format_args!("p{process} {kind:?} {key:.34}: {effect:?}")).at;
        self.processes[process].troubles.push((now, (*kind == CallKind::Get).then(|| key.clone())));
    }

    pub(super) fn outage(&mut self, process: usize, length: Duration) {
        let now = self.event(format_args!("p{process} loses the store for {length:?}")).at;
        self.processes[process].outages.push(now..now + length);
    }

    /// The times at which a URL or a retention will end.
    pub(super) fn coming_ends(&self) -> Vec<Time> {
        let live = self.generations.iter().filter(|generation| generation.ended.is_none());
        let urls = self.urls.keys().rev().take(2).map(|(expires_at, _)| *expires_at);
        let ends = live.map(|generation| generation.retain_until).chain(urls);
        ends.filter(|end| *end > self.clock.now()).collect()
    }

    /// The key and id of a revision's latest generation, or of the one `age` before that.
    pub(super) fn generation_to_invalidate(
        &self,
        revision: &str,
        age: usize,
    ) -> Option<(String, String)> {
        let generation =
            self.generations.iter().rev().filter(|g| g.revision == revision).nth(age)?;
        let key = generation.record.rsplit('/').next()?.strip_suffix(".json")?;
        Some((key.to_owned(), generation.id.clone()))
    }

    fn find(&self, id: &str) -> Option<usize> {
        self.generations.iter().rposition(|generation| generation.id == id)
    }

    fn event(&mut self, what: Arguments) -> Moment {
        self.steps += 1;
        let at = self.clock.now();
        if self.verdict.breach.is_none() {
            self.verdict.trace.push(format!("{:>10} {what}", (at - self.began).num_milliseconds()));
        }
        Moment { step: self.steps, at }
    }

    fn came_upon(&mut self, situation: &str) {
        if !self.verdict.situations.contains(situation) {
            self.verdict.situations.insert(situation.to_owned());
        }
    }

    /// The one way for a run to fail.
    fn require(&mut self, holds: bool, guarantee: u8, otherwise: &str) {
        if !holds && self.verdict.breach.is_none() {
            let event = self.verdict.trace.last().map_or("", |event| event.trim_start());
            self.verdict.breach = Some(format!("guarantee {guarantee}: {otherwise}, at {event}"));
        }
    }
}
