//! The real `pubgate` binary, run as its users run it.
#![cfg(unix)]

mod admin;
mod conformance;
mod containers;
mod deploy;
mod harness;
mod imports;
mod memory;
mod offline;
mod publishing;
mod revisions;
mod serve;
mod sources;
mod stalls;
mod stores;
mod telemetry;
mod tls;
mod workers;
