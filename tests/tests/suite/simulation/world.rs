//! One seed's replicas, store and clock, and the order of events in its run.
//!
//! A run is a few rounds of calls and faults. Between rounds the clock jumps ahead, often to just
//! before a URL or a publication expires.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use futures::future::join_all;
use parking_lot::Mutex;
use pubgate::Config;
use pubgate::testing::Dependencies;
use pubgate_storage::{Backend, Clock, MemoryBackend};
use pubgate_tests::inline::{self, Inline};
use pubgate_tests::stores::{CallKind, Crash, TestClock};
use rand::distr::uniform::{SampleRange, SampleUniform};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::fault_mode::{FaultMode, LONGEST_WRITE_DELAY};
use super::hosting::Clients;
use super::model::{MARGIN, Model, RETAINED_ENTRIES, Report, SKEW};
use super::store::ObservedStore;

pub(super) const REPLICAS: usize = 3;
const ROUNDS: usize = 5;
const CALLERS: usize = 5;
const LONGEST_COMPUTATION: Duration = Duration::from_millis(200);

/// A defect that breaks a guarantee. Tests plant one to show that the model detects it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PlantedBug {
    None,
    /// The store ignores the conditions on records.
    UnconditionalCommits,
    /// A collector's clock and the store's are both a day ahead.
    EarlyCollector,
    /// The replicas trust their caches for 20 s, while the model expects 5 s.
    SlowRevalidation,
}

/// What the callers of a run do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scenario {
    Publishing,
    Hosting,
}

/// A replica from its start until it crashes.
pub(super) struct Process {
    pub(super) node: Inline,
    pub(super) id: usize,
    pub(super) killed: CancellationToken,
    fault_mode: Arc<Mutex<FaultMode>>,
}

pub(super) struct World {
    pub(super) model: Arc<Mutex<Model>>,
    pub(super) clients: Clients,
    rng: Arc<Mutex<StdRng>>,
    clock: Arc<TestClock>,
    store: Arc<ObservedStore>,
    config: &'static Config,
    replicas: RefCell<Vec<Rc<Process>>>,
    /// A replica with no clock skew and no faults, which checks that issued URLs work.
    url_checker: Inline,
}

fn config(revalidate: &str) -> Config {
    let retention = format!("retention = {{ shared = '2d', history = {RETAINED_ENTRIES} }}");
    inline::config(&format!("{retention}\ncache.revalidate = '{revalidate}'"))
}

impl World {
    pub(super) async fn run(scenario: Scenario, seed: u64, bug: PlantedBug) -> Report {
        let world = Self::new(seed, bug).await;
        for _ in 0..ROUNDS {
            world.round(scenario).await;
            if bug == PlantedBug::EarlyCollector {
                world.collect_early().await;
            }
            world.jump_clock().await;
        }
        world.set_fault_modes(|| FaultMode::Healthy);
        world.converge().await;
        world.model.lock().take_report()
    }

    async fn new(seed: u64, bug: PlantedBug) -> Self {
        static USUAL: LazyLock<Config> = LazyLock::new(|| config("5s"));
        static SLOW_REVALIDATION: LazyLock<Config> = LazyLock::new(|| config("20s"));
        let config =
            if bug == PlantedBug::SlowRevalidation { &*SLOW_REVALIDATION } else { &*USUAL };
        let mut rng = StdRng::seed_from_u64(seed);
        let clock = TestClock::new();
        clock.advance(Duration::from_secs(rng.random_range(0..86_400)));
        let model = Arc::new(Mutex::new(Model::new(clock.clone())));
        let store = Arc::new(ObservedStore {
            inner: MemoryBackend::new(clock.clone()),
            model: model.clone(),
            ignores_conditions: bug == PlantedBug::UnconditionalCommits,
        });
        let url_checker = Inline::start(store.clone(), clock.clone(), config, rng.random()).await;
        let (rng, replicas) = (Arc::new(Mutex::new(rng)), RefCell::default());
        let world = Self {
            model,
            clients: Clients::default(),
            rng,
            clock,
            store,
            config,
            replicas,
            url_checker,
        };
        for _ in 0..REPLICAS {
            let process = world.start_process(FaultMode::Healthy).await;
            world.replicas.borrow_mut().push(process);
        }
        world
    }

    pub(super) fn pick<T: SampleUniform>(&self, range: impl SampleRange<T>) -> T {
        self.rng.lock().random_range(range)
    }

    pub(super) fn one_of<T: Clone>(&self, choices: &[T]) -> T {
        choices[self.pick(0..choices.len())].clone()
    }

    pub(super) async fn pause(&self, up_to_milliseconds: u64) {
        sleep(Duration::from_millis(self.pick(0..up_to_milliseconds))).await;
    }

    pub(super) fn replica(&self, index: usize) -> Rc<Process> {
        self.replicas.borrow()[index].clone()
    }

    async fn start_process(&self, fault_mode: FaultMode) -> Rc<Process> {
        let skew = SKEW * self.pick(-1000..=1000) / 1000;
        let (clock, seed) = (self.clock.skewed(skew), self.pick(0..u64::MAX));
        let (store, config) = (self.store.clone(), self.config);
        // Too few records are in use here for a replica to survey them, unless it is told to.
        let surveys = self.one_of(&[false, true]);
        let adjust = |dependencies: &mut Dependencies| {
            dependencies.compute_time = LONGEST_COMPUTATION;
            if surveys {
                dependencies.reads_per_listing = 1;
            }
        };
        let node = Inline::start_with(adjust, store, clock, config, seed).await;
        let id = self.model.lock().process_started(skew, surveys);
        let fault_mode = Arc::new(Mutex::new(fault_mode));
        let (model, rng, current) = (self.model.clone(), self.rng.clone(), fault_mode.clone());
        node.store.decide(move |call| {
            // The memory store cannot sign, and answers that without a network call that could fail.
            (call.kind != CallKind::Sign).then(|| {
                let injection = current.lock().choose(call, &mut rng.lock());
                if injection.is_fault {
                    model.lock().fault_injected(id, call, &injection.effect);
                }
                injection.effect
            })
        });
        Rc::new(Process { node, id, killed: CancellationToken::new(), fault_mode })
    }

    fn set_fault_modes(&self, choose: impl Fn() -> FaultMode) {
        self.replicas.borrow().iter().for_each(|process| *process.fault_mode.lock() = choose());
    }

    async fn round(&self, scenario: Scenario) {
        let mode = self.one_of(&FaultMode::USUAL);
        let or_any = || self.one_of(&[mode, mode, self.one_of(&FaultMode::USUAL)]);
        self.set_fault_modes(or_any);
        if scenario == Scenario::Hosting {
            futures::join!(self.hosting_callers(), self.disrupt());
        } else {
            let focus = self.any_identity();
            let callers = join_all((0..CALLERS).map(|_| self.caller(focus)));
            futures::join!(callers, self.steady_reader(focus), self.disrupt());
        }
        // Let late writes land, so that nothing is under way when the clock jumps.
        self.set_fault_modes(|| FaultMode::Healthy);
        sleep(LONGEST_WRITE_DELAY * 2).await;
    }

    /// Causes at most one outage, crash or lost object during a round.
    async fn disrupt(&self) {
        if self.pick(0..4) > 0 {
            self.pause(6000).await;
        }
        let chosen = self.pick(0..REPLICAS);
        match self.pick(0..12) {
            0..2 => self.interrupt_store(&[self.replica(chosen)]).await,
            2..5 => self.interrupt_store(&[0, 1, 2].map(|index| self.replica(index))).await,
            5..8 => self.restart(chosen).await,
            8 => self.lose_an_object().await,
            _ => {}
        }
    }

    /// Cuts `processes` off from all or part of the store, for 2 to 16 seconds.
    async fn interrupt_store(&self, processes: &[Rc<Process>]) {
        let (mode, length) = (self.one_of(&FaultMode::TEMPORARY), self.pick(2000..16_000));
        let length = Duration::from_millis(length);
        let interruptions = processes.iter().map(async |process| {
            let usual = std::mem::replace(&mut *process.fault_mode.lock(), mode);
            if mode.is_outage() {
                self.model.lock().outage(process.id, length);
            }
            sleep(length).await;
            *process.fault_mode.lock() = usual;
        });
        join_all(interruptions).await;
    }

    async fn restart(&self, index: usize) {
        let crashed = self.replica(index);
        crashed.node.store.crash(Crash::Hang);
        crashed.killed.cancel();
        let fault_mode = *crashed.fault_mode.lock();
        let restarted = self.start_process(fault_mode).await;
        self.replicas.borrow_mut()[index] = restarted;
    }

    /// Deletes an object directly, as a lifecycle rule or an operator's mistake would.
    async fn lose_an_object(&self) {
        let objects = self.model.lock().published_objects();
        if !objects.is_empty() {
            let object = self.one_of(&objects);
            self.model.lock().object_lost(&object);
            self.store.inner.delete(&object.parse().unwrap()).await.unwrap();
        }
    }

    async fn collect_early(&self) {
        let ahead = self.clock.skewed(TimeDelta::days(1));
        let collector = Inline::start(self.store.clone(), ahead.clone(), self.config, 0).await;
        collector.store.set_store_clock(ahead);
        collector.admin("gc", json!({})).await.expect(200);
    }

    /// Moves the clock ahead. Each URL that expires on the way is followed at its `expires_at`.
    async fn jump_clock(&self) {
        let now = self.clock.now();
        let minutes = |range| now + TimeDelta::minutes(self.pick(range));
        let midnight = now.date_naive().succ_opt().unwrap().and_time(Default::default()).and_utc();
        let ends = self.model.lock().coming_ends();
        let shortly = TimeDelta::milliseconds(self.pick(0..8000));
        let to = match self.pick(0..9) {
            0 => minutes(0..2),
            1 => minutes(25..58),
            2 | 3 if !ends.is_empty() => self.one_of(&ends) - MARGIN - shortly,
            4 => midnight + TimeDelta::hours(self.pick(0..2)) - shortly,
            5 => minutes(6 * 24 * 60..8 * 24 * 60),
            _ => minutes(12 * 60..60 * 60),
        };
        let expiring = self.model.lock().take_urls_expiring_by(to);
        for descriptor in expiring {
            self.advance_to(descriptor.expires_at);
            let answer = self.url_checker.fetch(&descriptor.url).await;
            self.model.lock().url_followed(&descriptor, &answer);
        }
        self.advance_to(to);
    }

    fn advance_to(&self, time: DateTime<Utc>) {
        self.clock.advance((time - self.clock.now()).to_std().unwrap_or_default());
    }
}
