//! A [`Backend`] that records the calls passing through it and injects faults into the chosen ones.
//!
//! It uses no thread and waits only on tokio, so it works under a paused clock. A repository makes
//! up to five attempts, so it hides a single [`Effect::unavailable`] from its caller. A single
//! [`Effect::denied`], or a fault on every attempt, does reach the caller.

use std::{fmt, future::pending, ops::Range, sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use chrono::{DateTime, Utc};
use futures::TryFutureExt;
use parking_lot::Mutex;
use pubgate_storage::{
    Backend, Clock, Condition, Entry, Fault, Key, Location, ObjectBody, Version,
};
use tokio::time::sleep;

use super::Gate;

/// Which method of [`Backend`] was called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum CallKind {
    Get,
    Put,
    PutObject,
    GetObject,
    Size,
    Delete,
    List,
    ListFolders,
    Time,
    Sign,
}

/// One attempt at one store call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    /// The method.
    pub kind: CallKind,
    /// The key or prefix; empty for [`CallKind::Time`].
    pub key: String,
}

impl Call {
    /// Whether the call can change the store.
    pub fn is_write(&self) -> bool {
        matches!(self.kind, CallKind::Put | CallKind::PutObject | CallKind::Delete)
    }
}

/// What happens to a call.
#[derive(Clone, Debug)]
pub enum Effect {
    /// It waits, and is then made.
    Delay(Duration),
    /// It is made, and its answer waits.
    DelayReply(Duration),
    /// It is made when the gate opens, unless its caller has given up.
    Hold(Gate),
    /// It is made, and its answer waits for the gate.
    HoldReply(Gate),
    /// It is not made, and fails with this fault.
    Fail(Fault),
    /// It is made, and its reply is lost.
    LoseReply,
    /// Its reply is lost at once, and it is made when the gate opens.
    LandLate(Gate),
    /// Its reply is lost at once, and it is made after this long.
    LandAfter(Duration),
    /// It is neither made nor answered.
    Hang,
    /// Neither it nor any later call is made.
    CrashBefore(Crash),
    /// It is made but not answered, and no later call is made.
    CrashAfter(Crash),
}

/// What callers see of a crash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Crash {
    /// No call is ever answered.
    Hang,
    /// Every call fails.
    Fail,
}

impl Effect {
    /// A failure that the repository retries.
    pub fn unavailable() -> Self {
        Self::Fail(Fault::Transient("injected outage".into()))
    }

    /// A failure that the repository reports at once.
    pub fn denied() -> Self {
        Self::Fail(Fault::Permanent("injected refusal".into()))
    }
}

type Rule = Box<dyn FnMut(&Call) -> Option<Effect> + Send>;

/// Wraps a backend. Every rule sees every call, and the oldest rule that picks an effect wins.
pub struct FaultyBackend {
    inner: Arc<dyn Backend>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    calls: Vec<Call>,
    rules: Vec<Rule>,
    crash: Option<Crash>,
    crash_signal: Gate,
    clock: Option<Arc<dyn Clock>>,
}

impl FaultyBackend {
    /// Passes every call to `inner` until told otherwise.
    pub fn new(inner: Arc<dyn Backend>) -> Arc<Self> {
        Arc::new(Self { inner, state: Mutex::default() })
    }

    /// The calls so far, in order.
    pub fn calls(&self) -> Vec<Call> {
        self.state.lock().calls.clone()
    }

    /// The calls so far, which are then forgotten.
    pub fn take_calls(&self) -> Vec<Call> {
        std::mem::take(&mut self.state.lock().calls)
    }

    /// The kinds of the calls so far, which are then forgotten.
    pub fn take_kinds(&self) -> Vec<CallKind> {
        self.take_calls().iter().map(|call| call.kind).collect()
    }

    /// How many of the calls so far were of this kind.
    pub fn count(&self, kind: CallKind) -> usize {
        self.state.lock().calls.iter().filter(|call| call.kind == kind).count()
    }

    /// Lets `rule` choose what happens to each later call. It must not call this backend's methods.
    pub fn decide(&self, rule: impl FnMut(&Call) -> Option<Effect> + Send + 'static) {
        self.state.lock().rules.push(Box::new(rule));
    }

    /// Applies `effect` to every call that matches.
    pub fn always(&self, matches: impl Fn(&Call) -> bool + Send + 'static, effect: Effect) {
        self.times(usize::MAX, matches, effect);
    }

    /// Applies `effect` to the next call that matches.
    pub fn once(&self, matches: impl Fn(&Call) -> bool + Send + 'static, effect: Effect) {
        self.times(1, matches, effect);
    }

    /// Applies `effect` to the next `count` calls that match.
    pub fn times(
        &self,
        count: usize,
        matches: impl Fn(&Call) -> bool + Send + 'static,
        effect: Effect,
    ) {
        let mut left = 0..count;
        self.decide(move |call| (matches(call) && left.next().is_some()).then(|| effect.clone()));
    }

    /// Applies `effect` to one call, counted from now: 0 is the next.
    pub fn at_call(&self, index: usize, effect: Effect) {
        let mut indexes = 0..;
        self.decide(move |_| (indexes.next() == Some(index)).then(|| effect.clone()));
    }

    /// Crashes now. Calls that are held or delayed are not made.
    pub fn crash(&self, crash: Crash) {
        let mut state = self.state.lock();
        state.crash = Some(crash);
        state.crash_signal.open();
    }

    /// Whether it has crashed.
    pub fn has_crashed(&self) -> bool {
        self.state.lock().crash.is_some()
    }

    /// Waits until it has crashed.
    pub async fn crashed(&self) {
        let signal = self.state.lock().crash_signal.clone();
        signal.pass(async {}).await;
    }

    /// Drops every rule and ends a crash.
    pub fn heal(&self) {
        let mut state = self.state.lock();
        state.rules.clear();
        if state.crash.take().is_some() {
            state.crash_signal = Gate::new();
        }
    }

    /// Makes the store tell the time by `clock`, so that days can pass on a real store.
    pub fn set_store_clock(&self, clock: Arc<dyn Clock>) {
        self.state.lock().clock = Some(clock);
    }

    async fn unless_crashed(&self) -> Result<(), Fault> {
        let crash = self.state.lock().crash;
        match crash {
            None => Ok(()),
            Some(Crash::Hang) => pending().await,
            Some(Crash::Fail) => Err(Fault::Unclear("injected crash".into())),
        }
    }

    async fn pass<T, F>(
        &self,
        kind: CallKind,
        key: Option<&Key>,
        call: impl FnOnce(Arc<dyn Backend>) -> F,
    ) -> Result<T, Fault>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Fault>> + Send + 'static,
    {
        self.unless_crashed().await?;
        let effect = {
            let seen = Call { kind, key: key.map(Key::to_string).unwrap_or_default() };
            let mut state = self.state.lock();
            let effects: Vec<_> = state.rules.iter_mut().filter_map(|rule| rule(&seen)).collect();
            state.calls.push(seen);
            effects.into_iter().next()
        };
        let call = Box::pin(call(self.inner.clone()));
        let lost = Err(Fault::Unclear("injected lost reply".into()));
        let outcome = match effect {
            None => call.await,
            Some(Effect::Delay(delay)) => {
                sleep(delay).await;
                self.unless_crashed().await?;
                call.await
            }
            Some(Effect::DelayReply(delay)) => {
                let outcome = call.await;
                sleep(delay).await;
                outcome
            }
            Some(Effect::Hold(gate)) => gate.pass(self.unless_crashed().and_then(|()| call)).await,
            Some(Effect::HoldReply(gate)) => {
                let outcome = call.await;
                gate.pass(async { outcome }).await
            }
            Some(Effect::Fail(fault)) => Err(fault),
            Some(Effect::LoseReply) => call.await.and(lost),
            Some(Effect::LandLate(gate)) => {
                tokio::spawn(async move { gate.pass(call).await });
                // Let the call reach the gate before the caller learns that its reply was lost.
                tokio::task::yield_now().await;
                lost
            }
            Some(Effect::LandAfter(delay)) => {
                tokio::spawn(async move {
                    sleep(delay).await;
                    call.await
                });
                lost
            }
            Some(Effect::Hang) => pending().await,
            Some(Effect::CrashBefore(crash)) => {
                self.crash(crash);
                lost
            }
            Some(Effect::CrashAfter(crash)) => {
                let outcome = call.await;
                self.crash(crash);
                outcome
            }
        };
        self.unless_crashed().await.and(outcome)
    }
}

#[async_trait]
impl Backend for FaultyBackend {
    async fn get(&self, key: &Key, limit: usize) -> Result<Option<(Bytes, Version)>, Fault> {
        // Every replica polls this record at all times, which would upset tests that count calls.
        if key.as_str() == "auth/revocations.json" {
            return self.inner.get(key, limit).await;
        }
        let k = key.clone();
        self.pass(CallKind::Get, Some(key), |inner| async move { inner.get(&k, limit).await }).await
    }

    async fn put(
        &self,
        key: &Key,
        body: Bytes,
        condition: &Condition,
    ) -> Result<Option<Version>, Fault> {
        let (k, condition) = (key.clone(), condition.clone());
        self.pass(
            CallKind::Put,
            Some(key),
            |inner| async move { inner.put(&k, body, &condition).await },
        )
        .await
    }

    async fn put_object(&self, key: &Key, body: Bytes, overwrite: bool) -> Result<(), Fault> {
        let k = key.clone();
        self.pass(CallKind::PutObject, Some(key), |inner| async move {
            inner.put_object(&k, body, overwrite).await
        })
        .await
    }

    async fn get_object(
        &self,
        key: &Key,
        range: Option<Range<u64>>,
    ) -> Result<Option<ObjectBody>, Fault> {
        let k = key.clone();
        self.pass(CallKind::GetObject, Some(key), |inner| async move {
            inner.get_object(&k, range).await
        })
        .await
    }

    async fn size(&self, key: &Key) -> Result<Option<u64>, Fault> {
        let k = key.clone();
        self.pass(CallKind::Size, Some(key), |inner| async move { inner.size(&k).await }).await
    }

    async fn delete(&self, key: &Key) -> Result<(), Fault> {
        let k = key.clone();
        self.pass(CallKind::Delete, Some(key), |inner| async move { inner.delete(&k).await }).await
    }

    async fn list(
        &self,
        prefix: &Key,
        after: Option<&Key>,
        limit: usize,
    ) -> Result<Vec<Entry>, Fault> {
        let (k, after) = (prefix.clone(), after.cloned());
        self.pass(CallKind::List, Some(prefix), |inner| async move {
            inner.list(&k, after.as_ref(), limit).await
        })
        .await
    }

    async fn list_folders(&self, prefix: &Key) -> Result<Vec<String>, Fault> {
        let k = prefix.clone();
        self.pass(CallKind::ListFolders, Some(prefix), |inner| async move {
            inner.list_folders(&k).await
        })
        .await
    }

    async fn time(&self) -> Result<DateTime<Utc>, Fault> {
        let time =
            self.pass(CallKind::Time, None, |inner| async move { inner.time().await }).await?;
        Ok(self.state.lock().clock.as_ref().map_or(time, |clock| clock.now()))
    }

    async fn sign(
        &self,
        key: &Key,
        now: DateTime<Utc>,
        lifetime: Duration,
    ) -> Result<Option<Location>, Fault> {
        let k = key.clone();
        self.pass(
            CallKind::Sign,
            Some(key),
            |inner| async move { inner.sign(&k, now, lifetime).await },
        )
        .await
    }
}

impl fmt::Debug for FaultyBackend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("FaultyBackend").field(&self.inner).finish()
    }
}
