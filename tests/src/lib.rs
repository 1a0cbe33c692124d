//! Harness and suites that cross the pubgate crates.

pub mod stores;
