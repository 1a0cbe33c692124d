//! The suites that cross crates, a module for each topic.

mod backends;
mod console;
mod faults;
mod gateway;
mod hosting;
mod proxy;
mod released;
mod reports;
mod revisions;
mod simulation;
mod worker;
