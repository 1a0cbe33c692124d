//! The operations that the matrix breaks: what each starts from, and how it is asked for.

use std::time::Duration;

use pubgate_openapi::{Descriptor, Lease};
use pubgate_tests::fixtures::{attached, shared};
use pubgate_tests::gateway::{DAY, HOUR};
use pubgate_tests::inline::Inline;
use reqwest::Method;
use serde_json::json;

use super::scene::{OURS, Scene, THEIRS, subject};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operation {
    Publish,
    PublishKnownBytes,
    PublishAfterInvalidation,
    Import,
    Recover,
    Invalidate,
    TakeLease,
    RenewLease,
    ReleaseLease,
    RenewUrl,
    RenewGeneration,
    Collect,
}

/// What a caller holds when the operation begins.
#[derive(Default)]
pub(super) struct Held {
    pub(super) descriptor: Option<Descriptor>,
    lease: String,
}

impl Operation {
    pub(super) async fn arrange(self, scene: &Scene) -> Held {
        let Scene { victim, other, clock, .. } = scene;
        let publish = async |node: &Inline| Some(node.publish(&subject(), OURS.clone()).await);
        let lease = async |identity| {
            let answer = other.lease(Method::POST, &identity, ("wait", "0")).await;
            answer.expect(201).parse::<Lease>().lease
        };
        let mut held = Held::default();
        match self {
            Self::Publish | Self::Import | Self::TakeLease => {}
            Self::PublishKnownBytes => {
                held.descriptor = Some(victim.publish(&shared("r0"), OURS.clone()).await);
            }
            Self::PublishAfterInvalidation => {
                let old = other.publish(&subject(), THEIRS.clone()).await;
                other.invalidate(&old).await.expect(200);
                held.descriptor = Some(old);
            }
            Self::Recover => held.descriptor = publish(other).await,
            Self::Invalidate => held.descriptor = publish(victim).await,
            Self::RenewLease | Self::ReleaseLease => held.lease = lease(subject()).await,
            Self::RenewUrl => {
                publish(victim).await;
                clock.advance(HOUR);
            }
            Self::RenewGeneration => {
                publish(other).await;
                clock.advance(DAY * 16);
            }
            Self::Collect => {
                lease(attached("gone")).await;
                other.publish(&attached("gone"), THEIRS.clone()).await;
                other.publish(&shared("expired"), THEIRS.clone()).await;
                clock.advance(DAY * 32);
                held.descriptor = publish(other).await;
            }
        }
        held
    }

    /// Whether it was acknowledged. Any other answer must be one that invites a retry.
    pub(super) async fn ask(self, node: &Inline, held: &Held) -> bool {
        let (identity, lease) = (subject(), ("lease", held.lease.as_str()));
        let answer = match self {
            Self::Publish | Self::PublishKnownBytes | Self::PublishAfterInvalidation => {
                node.put(&identity, OURS.clone()).await
            }
            Self::Import => node.import(&identity, &OURS).await,
            Self::Recover | Self::RenewUrl => node.get(&identity).await,
            Self::Invalidate => node.invalidate(held.descriptor.as_ref().unwrap()).await,
            Self::TakeLease => node.lease(Method::POST, &identity, ("wait", "0")).await,
            Self::RenewLease => node.lease(Method::POST, &identity, lease).await,
            Self::ReleaseLease => node.lease(Method::DELETE, &identity, lease).await,
            Self::RenewGeneration => node.admin("warm", json!({"identity": identity})).await,
            Self::Collect => node.admin("gc", json!({})).await,
        };
        match answer.status {
            200 if self == Self::RenewGeneration => {
                let outcome = &answer.json()["results"][0]["outcome"];
                assert_ne!(outcome, "missing");
                outcome != "failed"
            }
            200 | 201 | 204 => true,
            503 => false,
            status => panic!("{status}: {}", answer.text()),
        }
    }

    /// How long what a failed attempt left behind may stand in the way.
    pub(super) fn patience(self) -> Duration {
        match self {
            Self::TakeLease => Duration::from_secs(30),
            Self::Collect => HOUR * 2,
            _ => Duration::ZERO,
        }
    }
}
