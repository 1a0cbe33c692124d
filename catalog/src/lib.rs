//! Read, check, write and compare VGI catalog snapshots.

pub mod builder;
mod contract;
mod decode;
pub mod description;
mod encode;
mod finding;
mod ipc;
mod limits;
mod memo;
pub mod model;
pub mod plan;
pub mod profiles;
pub mod reply;
mod report;
pub mod rpc;
mod rule;
mod rules;
mod sql;
mod sql_type;
mod suggest;
#[doc(hidden)]
pub mod synthetic;
mod wire;

pub use decode::{Header, decode, detect_wire};
pub use encode::encode;
pub use finding::{Counts, Finding, Invalid, Summary};
pub use model::Catalog;
pub use plan::plan;
pub use rule::{Rule, Severity};
pub use rules::check;
#[cfg(fuzzing)]
pub use sql::fuzz_sql;
pub use sql_type::{SqlTypeError, sql_field, sql_type_name};
pub use wire::{UnknownWire, Wire};
pub use {arrow_array, arrow_schema};
