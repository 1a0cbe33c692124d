//! Read, check, write and compare VGI catalog snapshots.

mod contract;
mod decode;
mod finding;
mod ipc;
mod limits;
mod memo;
pub mod model;
mod report;
mod rule;
mod rules;
mod sql;
mod wire;

pub use decode::{Header, decode, detect_wire};
pub use finding::{Counts, Finding, Invalid, Summary};
pub use model::Catalog;
pub use rule::{Rule, Severity};
pub use rules::check;
pub use wire::{UnknownWire, Wire};
pub use {arrow_array, arrow_schema};
