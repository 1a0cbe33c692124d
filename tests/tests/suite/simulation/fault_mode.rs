//! How the store behaves towards one replica, which decides the delay or fault of each call.

use std::time::Duration;

use pubgate_tests::stores::{Call, Effect};
use rand::RngExt;
use rand::rngs::StdRng;

/// The longest time that a write takes to land after its reply was lost.
pub(super) const LONGEST_WRITE_DELAY: Duration = Duration::from_secs(8);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FaultMode {
    Healthy,
    /// Calls take up to 0.9 s, and every guarantee must still hold.
    Slow,
    /// One call in six gets a random fault.
    Flaky,
    /// Reads work, and half of the writes get a random fault.
    FlakyWrites,
    /// Records work, and calls for objects are never answered.
    ObjectsHang,
    /// No call is answered.
    Hanging,
    /// Every call gets a transient error.
    Failing,
    /// Every call gets a permanent error.
    Denying,
}

/// What happens to one store call.
pub(super) struct Injection {
    pub(super) effect: Effect,
    /// False for a short delay, which excuses no failure.
    pub(super) is_fault: bool,
}

impl FaultMode {
    /// The modes that last a whole round. A repeated one is chosen more often.
    pub(super) const USUAL: [Self; 6] = [
        Self::Healthy,
        Self::Healthy,
        Self::Slow,
        Self::Flaky,
        Self::FlakyWrites,
        Self::FlakyWrites,
    ];
    /// The modes that last a few seconds.
    pub(super) const TEMPORARY: [Self; 4] =
        [Self::ObjectsHang, Self::Hanging, Self::Failing, Self::Denying];

    pub(super) fn is_outage(self) -> bool {
        matches!(self, Self::Hanging | Self::Failing | Self::Denying)
    }

    /// Every call is delayed, so the model knows that an instant answer waited for no store call.
    pub(super) fn choose(self, call: &Call, rng: &mut StdRng) -> Injection {
        let effect = match self {
            Self::Hanging => Effect::Hang,
            Self::ObjectsHang if call.key.starts_with("objects") => Effect::Hang,
            Self::Failing => Effect::unavailable(),
            Self::Denying => Effect::denied(),
            Self::Flaky if rng.random_ratio(1, 6) => random_fault(rng),
            Self::FlakyWrites if call.is_write() && rng.random() => random_fault(rng),
            _ => {
                let longest = if self == Self::Slow { 900 } else { 40 };
                return Injection {
                    effect: delay(rng.random_range(1..longest), rng),
                    is_fault: false,
                };
            }
        };
        Injection { effect, is_fault: true }
    }
}

fn random_fault(rng: &mut StdRng) -> Effect {
    match rng.random_range(0..8) {
        0 => Effect::unavailable(),
        1 => Effect::denied(),
        2 => Effect::Hang,
        3 => Effect::LoseReply,
        4 | 5 => Effect::LandAfter(LONGEST_WRITE_DELAY.mul_f64(rng.random::<f64>().powi(2))),
        _ => delay(rng.random_range(1000..4500), rng),
    }
}

fn delay(milliseconds: u64, rng: &mut StdRng) -> Effect {
    let either = if rng.random() { Effect::Delay } else { Effect::DelayReply };
    either(Duration::from_millis(milliseconds))
}
