//! The threads for hashing, checking and compressing. They run at a low priority, so that the
//! threads which answer lookups get the processor first.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use pubgate_storage::Entropy;
use tokio::runtime::{Builder, Runtime};

use crate::error::Error;

/// This pool is separate from tokio's, which does file I/O, because a thread that has lowered its
/// priority cannot raise it again.
static POOL: LazyLock<Runtime> = LazyLock::new(|| {
    Builder::new_current_thread()
        .thread_name("pubgate-compute")
        .thread_stack_size(8 << 20)
        .on_thread_start(lower_priority)
        .build()
        .expect("a runtime without I/O or timers always builds")
});

/// Runs blocking work.
#[derive(Clone)]
pub(crate) enum Compute {
    Pool,
    /// Runs on the caller's thread after a seeded delay of up to `longest`, so that a simulation
    /// repeats exactly and other tasks still get to run meanwhile.
    Inline {
        entropy: Arc<dyn Entropy>,
        longest: Duration,
    },
}

impl Compute {
    /// Runs `work`. A panic in it fails only this call.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Error> {
        match self {
            Self::Pool => POOL.spawn_blocking(work).await.map_err(Error::internal),
            Self::Inline { entropy, longest } => {
                tokio::task::yield_now().await;
                if !longest.is_zero() {
                    tokio::time::sleep(*longest * (entropy.next() % 256) as u32 / 256).await;
                }
                Ok(work())
            }
        }
    }
}

/// Lowers this thread's priority. Only Linux has a per-thread nice value. A failure is ignored,
/// because it only makes lookups slower.
fn lower_priority() {
    #[cfg(target_os = "linux")]
    rustix::process::nice(10).ok();
}
