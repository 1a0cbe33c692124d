//! The operations of the fault matrix, with the starting state and the request of each.

use std::time::Duration;

use pubgate_openapi::{Descriptor, Lease};
use pubgate_tests::fixtures::{attached, shared};
use pubgate_tests::gateway::{DAY, HOUR};
use pubgate_tests::inline::Inline;
use reqwest::Method;
use serde_json::json;

use super::setup::{OURS, Setup, THEIRS, test_identity};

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

/// The descriptor and the lease that the caller has before the operation.
#[derive(Default)]
pub(super) struct CallerState {
    pub(super) descriptor: Option<Descriptor>,
    lease: String,
}

impl Operation {
    pub(super) async fn arrange(self, setup: &Setup) -> CallerState {
        let Setup { faulty, other, clock, .. } = setup;
        let publish =
            async |node: &Inline| Some(node.publish(&test_identity(), OURS.clone()).await);
        let lease = async |identity| {
            let answer = other.lease(Method::POST, &identity, ("wait", "0")).await;
            answer.expect(201).parse::<Lease>().lease
        };
        let mut caller = CallerState::default();
        match self {
            Self::Publish | Self::Import | Self::TakeLease => {}
            Self::PublishKnownBytes => {
                caller.descriptor = Some(faulty.publish(&shared("r0"), OURS.clone()).await);
            }
            Self::PublishAfterInvalidation => {
                let old = other.publish(&test_identity(), THEIRS.clone()).await;
                other.invalidate(&old).await.expect(200);
                caller.descriptor = Some(old);
            }
            Self::Recover => caller.descriptor = publish(other).await,
            Self::Invalidate => caller.descriptor = publish(faulty).await,
            Self::RenewLease | Self::ReleaseLease => caller.lease = lease(test_identity()).await,
            Self::RenewUrl => {
                publish(faulty).await;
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
                caller.descriptor = publish(other).await;
            }
        }
        caller
    }

    /// Sends the request, and returns whether it was acknowledged. Panics on any failure that does
    /// not invite a retry.
    pub(super) async fn request(self, node: &Inline, caller: &CallerState) -> bool {
        let (identity, lease) = (test_identity(), ("lease", caller.lease.as_str()));
        let answer = match self {
            Self::Publish | Self::PublishKnownBytes | Self::PublishAfterInvalidation => {
                node.put(&identity, OURS.clone()).await
            }
            Self::Import => node.import(&identity, &OURS).await,
            Self::Recover | Self::RenewUrl => node.get(&identity).await,
            Self::Invalidate => node.invalidate(caller.descriptor.as_ref().unwrap()).await,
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

    /// How long a retry must wait for the lease or `reaping` marker that a failed attempt left.
    pub(super) fn retry_delay(self) -> Duration {
        match self {
            Self::TakeLease => Duration::from_secs(30),
            Self::Collect => HOUR * 2,
            _ => Duration::ZERO,
        }
    }
}
