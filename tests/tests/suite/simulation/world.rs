//! The replicas, the store and the clock of one seed, and the order of its days.
//!
//! A run is a few busy rounds. Between them the clock leaps, mostly to just before something ends.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use futures::future::join_all;
use parking_lot::Mutex;
use pubgate::Config;
use pubgate_storage::{Backend, Clock, MemoryBackend};
use pubgate_tests::inline::{self, Inline};
use pubgate_tests::stores::{CallKind, Crash, TestClock};
use rand::distr::uniform::{SampleRange, SampleUniform};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::ledger::Ledger;
use super::model::{KEPT, MARGIN, Model, SKEW, Verdict};
use super::weather::{LATEST_LANDING, Weather};

pub(super) const REPLICAS: usize = 3;
const ROUNDS: usize = 5;
const CALLERS: usize = 5;
const LONGEST_COMPUTATION: Duration = Duration::from_millis(200);

/// A fault that is beyond what the gateway can bear, and that the model has to notice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sabotage {
    None,
    UnconditionalCommits,
    /// A collector's clock and the store's are both a day ahead.
    EarlyCollector,
    SlowRevalidation,
}

/// One life of a replica.
pub(super) struct Process {
    pub(super) node: Inline,
    pub(super) id: usize,
    pub(super) killed: CancellationToken,
    weather: Arc<Mutex<Weather>>,
}

pub(super) struct World {
    pub(super) model: Arc<Mutex<Model>>,
    rng: Arc<Mutex<StdRng>>,
    clock: Arc<TestClock>,
    ledger: Arc<Ledger>,
    config: &'static Config,
    replicas: RefCell<Vec<Rc<Process>>>,
    /// Follows URLs by the true time, and meets no faults.
    witness: Inline,
}

fn config(revalidate: &str) -> Config {
    inline::config(&format!(
        "retention = {{ shared = '2d', history = {KEPT} }}\ncache.revalidate = '{revalidate}'"
    ))
}

impl World {
    pub(super) async fn run(seed: u64, sabotage: Sabotage) -> Verdict {
        let world = Self::new(seed, sabotage).await;
        for _ in 0..ROUNDS {
            world.round().await;
            if sabotage == Sabotage::EarlyCollector {
                world.collect_early().await;
            }
            world.leap().await;
        }
        world.set_weather(|| Weather::Calm);
        world.converge().await;
        world.model.lock().verdict()
    }

    async fn new(seed: u64, sabotage: Sabotage) -> Self {
        static USUAL: LazyLock<Config> = LazyLock::new(|| config("5s"));
        static TRUSTING: LazyLock<Config> = LazyLock::new(|| config("20s"));
        let config = if sabotage == Sabotage::SlowRevalidation { &*TRUSTING } else { &*USUAL };
        let mut rng = StdRng::seed_from_u64(seed);
        let clock = TestClock::new();
        clock.advance(Duration::from_secs(rng.random_range(0..86_400)));
        let model = Arc::new(Mutex::new(Model::new(clock.clone())));
        let ledger = Arc::new(Ledger {
            store: MemoryBackend::new(clock.clone()),
            model: model.clone(),
            ignores_conditions: sabotage == Sabotage::UnconditionalCommits,
        });
        let witness = Inline::start(ledger.clone(), clock.clone(), config, rng.random()).await;
        let (rng, replicas) = (Arc::new(Mutex::new(rng)), RefCell::default());
        let world = Self { model, rng, clock, ledger, config, replicas, witness };
        for _ in 0..REPLICAS {
            let process = world.start_process(Weather::Calm).await;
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

    async fn start_process(&self, weather: Weather) -> Rc<Process> {
        let skew = SKEW * self.pick(-1000..=1000) / 1000;
        let (clock, seed) = (self.clock.skewed(skew), self.pick(0..u64::MAX));
        let (store, config) = (self.ledger.clone(), self.config);
        let node =
            Inline::start_computing_for(LONGEST_COMPUTATION, store, clock, config, seed).await;
        let id = self.model.lock().process_started(skew);
        let weather = Arc::new(Mutex::new(weather));
        let (model, rng, current) = (self.model.clone(), self.rng.clone(), weather.clone());
        node.store.decide(move |call| {
            // A store that cannot sign says so without being asked.
            (call.kind != CallKind::Sign).then(|| {
                let fate = current.lock().fate(call, &mut rng.lock());
                if fate.is_trouble {
                    model.lock().troubled(id, call, &fate.effect);
                }
                fate.effect
            })
        });
        Rc::new(Process { node, id, killed: CancellationToken::new(), weather })
    }

    fn set_weather(&self, choose: impl Fn() -> Weather) {
        self.replicas.borrow().iter().for_each(|process| *process.weather.lock() = choose());
    }

    async fn round(&self) {
        let weather = self.one_of(&Weather::USUAL);
        let or_any = || self.one_of(&[weather, weather, self.one_of(&Weather::USUAL)]);
        self.set_weather(or_any);
        let focus = self.any_identity();
        let callers = join_all((0..CALLERS).map(|_| self.caller(focus)));
        futures::join!(callers, self.steady_reader(focus), self.misfortune());
        // Nothing is under way when the clock leaps.
        self.set_weather(|| Weather::Calm);
        sleep(LATEST_LANDING * 2).await;
    }

    async fn misfortune(&self) {
        if self.pick(0..4) > 0 {
            self.pause(6000).await;
        }
        let victim = self.pick(0..REPLICAS);
        match self.pick(0..12) {
            0..2 => self.spell(&[self.replica(victim)]).await,
            2..5 => self.spell(&[0, 1, 2].map(|index| self.replica(index))).await,
            5..8 => self.restart(victim).await,
            8 => self.lose_an_object().await,
            _ => {}
        }
    }

    async fn spell(&self, processes: &[Rc<Process>]) {
        let (spell, length) = (self.one_of(&Weather::SPELLS), self.pick(2000..16_000));
        let length = Duration::from_millis(length);
        let endure = processes.iter().map(async |process| {
            let usual = std::mem::replace(&mut *process.weather.lock(), spell);
            if spell.is_outage() {
                self.model.lock().outage(process.id, length);
            }
            sleep(length).await;
            *process.weather.lock() = usual;
        });
        join_all(endure).await;
    }

    async fn restart(&self, index: usize) {
        let dead = self.replica(index);
        dead.node.store.crash(Crash::Hang);
        dead.killed.cancel();
        let weather = *dead.weather.lock();
        let reborn = self.start_process(weather).await;
        self.replicas.borrow_mut()[index] = reborn;
    }

    /// As a bucket rule or an operator's mistake would.
    async fn lose_an_object(&self) {
        let objects = self.model.lock().published_objects();
        if !objects.is_empty() {
            let object = self.one_of(&objects);
            self.model.lock().object_lost(&object);
            self.ledger.store.delete(&object.parse().unwrap()).await.unwrap();
        }
    }

    async fn collect_early(&self) {
        let ahead = self.clock.skewed(TimeDelta::days(1));
        let collector = Inline::start(self.ledger.clone(), ahead.clone(), self.config, 0).await;
        collector.store.set_store_clock(ahead);
        collector.admin("gc", json!({})).await.expect(200);
    }

    /// Moves the clock on, and follows each URL that expires on the way in its last moment.
    async fn leap(&self) {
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
            let answer = self.witness.fetch(&descriptor.url).await;
            self.model.lock().url_followed(&descriptor, &answer);
        }
        self.advance_to(to);
    }

    fn advance_to(&self, time: DateTime<Utc>) {
        self.clock.advance((time - self.clock.now()).to_std().unwrap_or_default());
    }
}
