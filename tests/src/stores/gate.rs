//! Stops calls at a chosen point, so that a test can order events without sleeping.

use tokio::sync::watch;

/// A place where calls wait until the test lets them go. Clones are the same gate.
#[derive(Clone, Debug, Default)]
pub struct Gate(watch::Sender<State>);

#[derive(Debug, Default)]
struct State {
    open: bool,
    arrived: usize,
    finished: usize,
}

impl Gate {
    /// A closed gate.
    pub fn new() -> Self {
        Self::default()
    }

    /// Waits until a call has come to the gate.
    pub async fn reached(&self) {
        self.reached_by(1).await;
    }

    /// Waits until `calls` calls have come to the gate.
    pub async fn reached_by(&self, calls: usize) {
        self.wait(|state| state.arrived >= calls).await;
    }

    /// Lets waiting and later calls through.
    pub fn open(&self) {
        self.0.send_modify(|state| state.open = true);
    }

    /// Opens the gate, and waits until each call that it held has finished or been dropped.
    pub async fn open_and_wait(&self) {
        self.open();
        self.wait(|state| state.finished == state.arrived).await;
    }

    /// Runs `call` once the gate is open.
    pub async fn pass<T>(&self, call: impl Future<Output = T>) -> T {
        struct Passing<'a>(&'a Gate);
        impl Drop for Passing<'_> {
            fn drop(&mut self) {
                self.0.0.send_modify(|state| state.finished += 1);
            }
        }
        self.0.send_modify(|state| state.arrived += 1);
        let _passing = Passing(self);
        self.wait(|state| state.open).await;
        call.await
    }

    async fn wait(&self, until: impl FnMut(&State) -> bool) {
        self.0.subscribe().wait_for(until).await.expect("the gate holds its own sender");
    }
}
