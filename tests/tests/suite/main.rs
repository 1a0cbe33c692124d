//! The suites that cross crates, a module for each topic.

mod backends;
mod faults;
mod console;
mod gateway;
mod released;
mod reports;
mod simulation;
mod worker;
mod revisions;
