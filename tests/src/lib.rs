//! Harness and suites that cross the pubgate crates.
