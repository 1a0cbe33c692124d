//! Harness and suites that cross the pubgate crates.

pub mod fixtures;
pub mod gateway;
pub mod inline;
pub mod stores;
pub mod vgi;
