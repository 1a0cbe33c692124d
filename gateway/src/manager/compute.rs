//! Where hashing, checking and compressing run: off the async threads, and at a lower priority,
//! so that a warm lookup takes the processor from them at once.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use pubgate_storage::Entropy;
use tokio::runtime::{Builder, Runtime};

use super::Error;

/// A pool apart from the one that does file I/O, because a thread cannot take its priority back.
static POOL: LazyLock<Runtime> = LazyLock::new(|| {
    Builder::new_current_thread()
        .thread_name("pubgate-compute")
        .thread_stack_size(8 << 20)
        .on_thread_start(lower_priority)
        .build()
        .expect("a runtime without drivers needs nothing of the system")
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

/// Only on Linux does a nice value belong to one thread. A refusal costs latency and nothing else.
fn lower_priority() {
    #[cfg(target_os = "linux")]
    rustix::process::nice(10).ok();
}
