//! The suites that cross crates, a module for each topic.

mod backends;
mod gateway;
mod reports;
mod worker;
mod revisions;
