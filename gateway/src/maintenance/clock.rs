//! Compares this replica's clock with the store's. Expiry and the collector's markers assume that the
//! clocks agree.

use std::sync::Arc;
use std::time::Duration;

use super::Maintenance;

const INTERVAL: Duration = Duration::from_secs(600);
/// The largest clock skew for which the gateway's guarantees hold.
const TOLERATED_SECONDS: i64 = 15;

impl Maintenance {
    /// Measures the clock skew now, and then periodically in the background.
    pub(crate) async fn watch_clock(self: &Arc<Self>) {
        self.measure_skew().await;
        let this = self.clone();
        self.runtime.in_background(async move {
            loop {
                tokio::time::sleep(INTERVAL).await;
                this.measure_skew().await;
            }
        });
    }

    async fn measure_skew(&self) {
        let asked_at = self.runtime.now();
        let Ok(store_time) = self.repository.store_time().await else { return };
        // The store read its clock at some point during the call, so only a difference beyond the
        // call's duration counts as skew.
        let nearest = store_time.min(self.runtime.now()).max(asked_at);
        let seconds = (nearest - store_time).num_seconds();
        self.metrics.clock_skew(seconds);
        if seconds.abs() > TOLERATED_SECONDS {
            tracing::warn!(
                seconds,
                "this replica's clock differs from the store's; check its time service"
            );
        }
    }
}
