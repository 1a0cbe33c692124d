//! Checks the store's writes and the callers' answers against `docs/guarantees.md`. The model shares
//! no code with the gateway, and knows only its stored formats.
//!
//! [`writes`] checks each change to the store, and [`answers`] checks each answer against those
//! changes. [`history`] does both for apply.

mod answers;
mod history;
pub(super) mod hosting;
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
pub(super) use self::history::RETAINED_ENTRIES;

/// The replicas' `urls.margin`.
pub(super) const MARGIN: TimeDelta = TimeDelta::seconds(60);
/// The largest error of a replica's clock.
pub(super) const SKEW: TimeDelta = TimeDelta::seconds(5);

type Time = DateTime<Utc>;

/// The result of a run.
pub(super) struct Report {
    /// The first guarantee that was broken, and how.
    pub(super) violation: Option<String>,
    /// The events up to that point.
    pub(super) trace: Vec<String>,
    pub(super) situations: BTreeSet<String>,
}

/// The true time, and the order of events within one instant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Moment {
    step: u64,
    at: Time,
}

/// A generation that was committed to the store.
struct Generation {
    id: String,
    revision: String,
    record: String,
    sha256: String,
    object: String,
    published_at: Time,
    retain_until: Time,
    committed: Moment,
    ended: Option<Moment>,
    /// The first descriptor of this generation that a caller received.
    described: Option<Descriptor>,
    invalidation_requested: bool,
    /// Whether a publisher has received 201 for this generation.
    creation_reported: bool,
}

/// What has happened to a replica since it started.
#[derive(Default)]
struct Process {
    skew: TimeDelta,
    /// Whether it checks records by listing them. One failed read then shows the store to be down.
    surveys: bool,
    /// The time of each store call that got a fault and, if the call read a record, its key.
    faults: Vec<(Time, Option<String>)>,
    outages: Vec<Range<Time>>,
    /// Each invalidation that this replica acknowledged, with the index of its generation.
    invalidations: Vec<(Moment, usize)>,
    /// The generation that this replica has been serving, for each revision.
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
    /// The objects that the simulation itself has deleted.
    lost: BTreeSet<String>,
    /// The URLs that callers have received, by expiry.
    urls: BTreeMap<(Time, String), Descriptor>,
    /// The records that are `reaping` markers, with their deadlines.
    markers: BTreeMap<String, Time>,
    leases: BTreeMap<String, writes::Held>,
    granted: BTreeSet<String>,
    /// Each state of the simulation's only history, and when it was written.
    history_states: Vec<(Moment, history::HistoryRecord)>,
    /// The generations whose withdrawal was acknowledged.
    withdrawn: BTreeSet<String>,
    hosting: hosting::Hosting,
    report: Report,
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
            history_states: vec![(
                Moment { step: 0, at: clock.now() },
                history::HistoryRecord::default(),
            )],
            withdrawn: BTreeSet::new(),
            hosting: hosting::Hosting::default(),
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
            report: Report { violation: None, trace: Vec::new(), situations: BTreeSet::new() },
        }
    }

    pub(super) fn take_report(&mut self) -> Report {
        let Report { violation, trace, situations } = &mut self.report;
        Report {
            violation: violation.take(),
            trace: std::mem::take(trace),
            situations: std::mem::take(situations),
        }
    }

    pub(super) fn process_started(&mut self, skew: TimeDelta, surveys: bool) -> usize {
        let id = self.processes.len();
        self.processes.push(Process { skew, surveys, ..Process::default() });
        self.event(format_args!(
            "p{id} starts, {} ms ahead, surveys: {surveys}",
            skew.num_milliseconds()
        ));
        id
    }

    pub(super) fn fault_injected(&mut self, process: usize, call: &Call, effect: &Effect) {
        let Call { kind, key } = call;
        let now = self.event(format_args!("p{process} {kind:?} {key:.34}: {effect:?}")).at;
        self.processes[process].faults.push((now, (*kind == CallKind::Get).then(|| key.clone())));
    }

    pub(super) fn outage(&mut self, process: usize, length: Duration) {
        let now = self.event(format_args!("p{process} loses the store for {length:?}")).at;
        self.processes[process].outages.push(now..now + length);
    }

    /// The times at which a URL or a retention will expire.
    pub(super) fn coming_ends(&self) -> Vec<Time> {
        let live = self.generations.iter().filter(|generation| generation.ended.is_none());
        let urls = self.urls.keys().rev().take(2).map(|(expires_at, _)| *expires_at);
        let ends = live.map(|generation| generation.retain_until).chain(urls);
        ends.filter(|end| *end > self.clock.now()).collect()
    }

    /// The key and id of a revision's latest generation, or of the one `age` generations earlier.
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

    /// Adds a line to the trace, and returns its moment.
    fn event(&mut self, what: Arguments) -> Moment {
        self.steps += 1;
        let at = self.clock.now();
        if self.report.violation.is_none() {
            self.report.trace.push(format!("{:>10} {what}", (at - self.began).num_milliseconds()));
        }
        Moment { step: self.steps, at }
    }

    fn reached(&mut self, situation: &str) {
        if !self.report.situations.contains(situation) {
            self.report.situations.insert(situation.to_owned());
        }
    }

    /// Records a violation of `guarantee` unless `holds`. Every check of the model calls this.
    fn require(&mut self, holds: bool, guarantee: u8, otherwise: &str) {
        if !holds && self.report.violation.is_none() {
            let event = self.report.trace.last().map_or("", |event| event.trim_start());
            self.report.violation = Some(format!("guarantee {guarantee}: {otherwise}, at {event}"));
        }
    }
}
