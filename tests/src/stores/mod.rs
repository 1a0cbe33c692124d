//! Every kind of store behind one handle, and the means to make a store misbehave.
//!
//! | To | Use |
//! |---|---|
//! | Run a test on every backend | [`on_every_store!`](crate::on_every_store), or [`on_stores!`](crate::on_stores) for some |
//! | Give a gateway a store | [`TestStore::backend`], or [`TestStore::toml`] for its config |
//! | Count, hold, fail or crash store calls | [`FaultyBackend`] |
//! | Inject faults into HTTP exchanges | [`TestStore::behind_proxy`] and [`FaultProxy`] |
//! | Control time and randomness | [`TestClock`] and [`SeededEntropy`] |

mod clock;
mod fake;
mod faulty;
mod gate;
mod proxy;
mod signature;
mod test_store;

pub use clock::{SeededEntropy, TestClock};
pub use fake::{Dialect, FakeStore, Quirks};
pub use faulty::{Call, CallKind, Crash, Effect, FaultyBackend};
pub use gate::Gate;
pub use proxy::{Ending, FaultProxy, Mischief, Seen};
pub use test_store::{StoreKind, TestStore, repository_on};

/// Makes a test for each listed kind of store out of each `async fn name(store: &TestStore)`.
///
/// The kinds are `memory`, `local`, `fake_s3`, `fake_gcs`, `minio`, `r2` and `own_bucket`. The
/// tests are named `name::kind`, and those that need a server are ignored.
///
/// ```text
/// on_stores!([fake_s3, minio]: a_url_works, a_url_expires);
/// ```
#[macro_export]
macro_rules! on_stores {
    ($kinds:tt: $($test:ident),+ $(,)?) => {
        $($crate::on_stores!(@module $test $kinds);)+
    };
    (@module $test:ident [$($kind:ident),+]) => {
        mod $test {
            $($crate::on_stores!(@kind $test $kind);)+
        }
    };
    (@kind $test:ident memory) => { $crate::on_stores!(@test $test memory Memory); };
    (@kind $test:ident local) => { $crate::on_stores!(@test $test local Local); };
    (@kind $test:ident fake_s3) => { $crate::on_stores!(@test $test fake_s3 FakeS3); };
    (@kind $test:ident fake_gcs) => { $crate::on_stores!(@test $test fake_gcs FakeGcs); };
    (@kind $test:ident minio) => { $crate::on_stores!(@test $test minio Minio "needs MinIO"); };
    (@kind $test:ident r2) => { $crate::on_stores!(@test $test r2 R2 "needs MinIO"); };
    (@kind $test:ident own_bucket) => {
        $crate::on_stores!(@test $test own_bucket OwnBucket "needs PUBGATE_TEST_STORE");
    };
    (@test $test:ident $name:ident $kind:ident $($reason:literal)?) => {
        #[tokio::test]
        $(#[ignore = $reason])?
        async fn $name() {
            let store = $crate::stores::TestStore::new($crate::stores::StoreKind::$kind).await;
            super::$test(&store).await;
            store.clean_up().await;
        }
    };
}

/// [`on_stores!`](crate::on_stores) with every kind of store.
#[macro_export]
macro_rules! on_every_store {
    ($($test:ident),+ $(,)?) => {
        $crate::on_stores!([memory, local, fake_s3, fake_gcs, minio, r2, own_bucket]: $($test),+);
    };
}
