//! Runs publishers and readers against both replicas, and then checks every answer that they got.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use pubgate_catalog::{Wire, description};
use pubgate_client::{Client, Error, ErrorKind};
use pubgate_openapi::{Descriptor, Identity};
use rand::seq::IndexedRandom;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::stack::Stack;
use crate::harness::{eventually, sha256};

const PUBLISHERS_A_REPLICA: usize = 2;
/// The pause between calls, which keeps the number of answers to check small.
const PACE: Duration = Duration::from_millis(100);

/// A unique envelope with a unique identity.
#[derive(Clone)]
pub(super) struct Offer {
    pub(super) identity: Identity,
    pub(super) envelope: Bytes,
}

impl Offer {
    pub(super) fn new() -> Self {
        let name = format!("s{:016x}", rand::random::<u64>());
        let text = format!("version = 1\netag = '{name}'");
        let built = description::build(&text, Some(Wire::REFERENCE)).unwrap();
        let identity = Identity::shared("load", name, 1, Wire::REFERENCE, "public");
        Self { identity, envelope: built.bytes.into() }
    }
}

/// Counts of one replica's calls, by outcome.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    pub(super) published: usize,
    pub(super) read: usize,
    /// Calls that it answered with an error.
    pub(super) refused: usize,
    /// Calls that it did not answer.
    pub(super) dropped: usize,
}

#[derive(Default)]
struct Outcomes {
    /// The publications that were acknowledged, each with its `manifest_id`.
    acknowledged: Vec<(Offer, String)>,
    in_doubt: Vec<Offer>,
    /// The descriptors that were served, by URL.
    served: HashMap<String, Descriptor>,
    tallies: [Tally; 2],
}

impl Outcomes {
    fn note_failure(&mut self, replica: usize, error: &Error) {
        assert_eq!(error.kind(), ErrorKind::Unavailable, "{error}");
        match error.problem() {
            Some(_) => self.tallies[replica].refused += 1,
            None => self.tallies[replica].dropped += 1,
        }
    }
}

pub(super) struct Load {
    outcomes: Arc<Mutex<Outcomes>>,
    callers: JoinSet<()>,
    stop: CancellationToken,
}

impl Load {
    /// Starts the load, and returns once both replicas have answered calls.
    pub(super) fn start(stack: &Stack) -> Self {
        let mut load =
            Self { outcomes: Arc::default(), callers: JoinSet::new(), stop: Default::default() };
        for replica in [0, 1] {
            let caller =
                Caller { replica, client: stack.client(replica), outcomes: load.outcomes.clone() };
            for publishes in [true; PUBLISHERS_A_REPLICA].into_iter().chain([false]) {
                load.callers.spawn(caller.clone().run(publishes, load.stop.clone()));
            }
        }
        load.await_progress(&[0, 1]);
        load
    }

    pub(super) fn tally(&self, replica: usize) -> Tally {
        self.outcomes.lock().tallies[replica]
    }

    /// Waits until each of `replicas` has completed calls of both kinds that began after now.
    #[track_caller]
    pub(super) fn await_progress(&self, replicas: &[usize]) {
        let before = self.outcomes.lock().tallies;
        let has_advanced = |&replica: &usize| {
            let (now, before) = (self.tally(replica), before[replica]);
            now.published > before.published + 2 * PUBLISHERS_A_REPLICA
                && now.read > before.read + 2
        };
        eventually(|| replicas.iter().all(has_advanced));
    }

    /// Waits for more calls on both replicas, and then checks every answer that either gave.
    pub(super) async fn audit(self, stack: &Stack) {
        self.await_progress(&[0, 1]);
        self.stop.cancel();
        self.callers.join_all().await;
        let Outcomes { acknowledged, in_doubt, served, tallies } =
            std::mem::take(&mut *self.outcomes.lock());
        println!("{tallies:?}, {} in doubt, {} URLs", in_doubt.len(), served.len());
        let clients = [stack.client(0), stack.client(1)];

        let lives = async |descriptor| drop(clients[0].download(descriptor).await.unwrap());
        stream::iter(served.values()).for_each_concurrent(4, lives).await;

        let survives = async |(offer, manifest_id): &(Offer, String)| {
            for client in &clients {
                let found = client.descriptor_no_cache(&offer.identity).await.unwrap();
                let found = found.expect("an acknowledged publication is lost");
                assert_eq!(&found.manifest_id, manifest_id);
                assert_eq!(client.download(&found).await.unwrap(), offer.envelope);
            }
        };
        stream::iter(&acknowledged).for_each_concurrent(4, survives).await;

        let converges = async |Offer { identity, envelope }: &Offer| {
            let landed = clients[0].fetch(identity).await.unwrap();
            let again = clients[1].publish(identity, envelope.clone()).await.unwrap();
            assert_eq!(again.descriptor.sha256, sha256(envelope));
            if let Some((descriptor, bytes)) = landed {
                assert_eq!(descriptor.manifest_id, again.descriptor.manifest_id);
                assert_eq!(bytes, envelope);
            }
        };
        stream::iter(&in_doubt).for_each_concurrent(4, converges).await;

        let report = stack.admin(0).verify(Some("load"), false).await.unwrap();
        assert_eq!(report.damaged, []);
        assert_eq!(report.checked as usize, acknowledged.len() + in_doubt.len());
    }
}

#[derive(Clone)]
struct Caller {
    replica: usize,
    client: Client,
    outcomes: Arc<Mutex<Outcomes>>,
}

impl Caller {
    async fn run(self, publishes: bool, stop: CancellationToken) {
        while !stop.is_cancelled() {
            if publishes {
                self.publish().await
            } else {
                self.read().await
            }
            tokio::time::sleep(PACE).await;
        }
    }

    async fn publish(&self) {
        let offer = Offer::new();
        let outcome = self.client.publish(&offer.identity, offer.envelope.clone()).await;
        let mut outcomes = self.outcomes.lock();
        match outcome.map(|published| published.descriptor) {
            Ok(descriptor) => {
                outcomes.tallies[self.replica].published += 1;
                outcomes.acknowledged.push((offer, descriptor.manifest_id.clone()));
                outcomes.served.insert(descriptor.url.clone(), descriptor);
            }
            Err(error) => {
                outcomes.note_failure(self.replica, &error);
                outcomes.in_doubt.push(offer);
            }
        }
    }

    async fn read(&self) {
        let chosen = self.outcomes.lock().acknowledged.choose(&mut rand::rng()).cloned();
        let Some((offer, manifest_id)) = chosen else { return };
        let outcome = self.client.descriptor(&offer.identity).await;
        let mut outcomes = self.outcomes.lock();
        match outcome {
            Ok(descriptor) => {
                let descriptor = descriptor.expect("an acknowledged publication is called missing");
                assert_eq!(descriptor.manifest_id, manifest_id);
                outcomes.tallies[self.replica].read += 1;
                outcomes.served.insert(descriptor.url.clone(), descriptor);
            }
            Err(error) => outcomes.note_failure(self.replica, &error),
        }
    }
}
