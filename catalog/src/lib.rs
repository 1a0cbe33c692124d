//! Read, check, write and compare VGI catalog snapshots.

mod contract;
mod finding;
pub mod model;
mod rule;
mod wire;

pub use finding::{Counts, Finding, Invalid, Summary};
pub use model::Catalog;
pub use rule::{Rule, Severity};
pub use wire::{UnknownWire, Wire};
pub use {arrow_array, arrow_schema};
