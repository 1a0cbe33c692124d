//! What the way to the store is like, and so what happens to each call.

use std::time::Duration;

use pubgate_tests::stores::{Call, Effect};
use rand::RngExt;
use rand::rngs::StdRng;

/// The longest that a write whose reply was lost takes to land.
pub(super) const LATEST_LANDING: Duration = Duration::from_secs(8);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Weather {
    Calm,
    /// Calls take up to 0.9 s, which no guarantee makes allowance for.
    Slow,
    /// One call in six goes wrong in some way.
    Stormy,
    /// Reads work, and every other write goes wrong.
    Lossy,
    /// Records work, and calls for objects are never answered.
    ObjectsHang,
    Hanging,
    Failing,
    Denying,
}

/// What happens to one call, and whether that is more than a short delay.
pub(super) struct Fate {
    pub(super) effect: Effect,
    pub(super) is_trouble: bool,
}

impl Weather {
    pub(super) const USUAL: [Self; 6] =
        [Self::Calm, Self::Calm, Self::Slow, Self::Stormy, Self::Lossy, Self::Lossy];
    pub(super) const SPELLS: [Self; 4] =
        [Self::ObjectsHang, Self::Hanging, Self::Failing, Self::Denying];

    pub(super) fn is_outage(self) -> bool {
        matches!(self, Self::Hanging | Self::Failing | Self::Denying)
    }

    /// Every call takes some time, so an answer that took none waited on none.
    pub(super) fn fate(self, call: &Call, rng: &mut StdRng) -> Fate {
        let effect = match self {
            Self::Hanging => Effect::Hang,
            Self::ObjectsHang if call.key.starts_with("objects") => Effect::Hang,
            Self::Failing => Effect::unavailable(),
            Self::Denying => Effect::denied(),
            Self::Stormy if rng.random_ratio(1, 6) => mishap(rng),
            Self::Lossy if call.is_write() && rng.random() => mishap(rng),
            _ => {
                let longest = if self == Self::Slow { 900 } else { 40 };
                return Fate {
                    effect: delay(rng.random_range(1..longest), rng),
                    is_trouble: false,
                };
            }
        };
        Fate { effect, is_trouble: true }
    }
}

fn mishap(rng: &mut StdRng) -> Effect {
    match rng.random_range(0..8) {
        0 => Effect::unavailable(),
        1 => Effect::denied(),
        2 => Effect::Hang,
        3 => Effect::LoseReply,
        4 | 5 => Effect::LandAfter(LATEST_LANDING.mul_f64(rng.random::<f64>().powi(2))),
        _ => delay(rng.random_range(1000..4500), rng),
    }
}

fn delay(milliseconds: u64, rng: &mut StdRng) -> Effect {
    let either = if rng.random() { Effect::Delay } else { Effect::DelayReply };
    either(Duration::from_millis(milliseconds))
}
