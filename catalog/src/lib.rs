//! Read, check, write and compare VGI catalog snapshots.
//!
//! | Word | Meaning |
//! |---|---|
//! | envelope | A catalog's uncompressed Arrow bytes |
//! | wire | A protocol version, such as `vgi.v3/3.2` |
//! | contract | The fields and types that a wire requires |
//! | category | One of an envelope's six lists: schemas, tables, views, functions, macros, indexes |
//! | record | A one-row Arrow stream inside a binary field |
//! | object | A schema, table, view, function, macro or index |
//! | blank | The value of a field that is not set: null if allowed, otherwise false, zero or empty |
//! | profile | A named capability that a client and a worker agree on at attach |
//! | DuckDB's client | DuckDB's `vgi` extension |

#[cfg(feature = "arrow")]
mod analysis;
#[cfg(feature = "arrow")]
pub mod builder;
#[cfg(feature = "arrow")]
mod constant;
#[cfg(feature = "arrow")]
mod contract;
#[cfg(feature = "arrow")]
pub mod ddl;
#[cfg(feature = "arrow")]
mod decode;
#[cfg(feature = "arrow")]
pub mod description;
#[cfg(feature = "arrow")]
mod encode;
#[cfg(feature = "arrow")]
pub mod export;
mod finding;
#[cfg(feature = "arrow")]
mod ipc;
#[cfg(feature = "arrow")]
mod limits;
#[cfg(feature = "arrow")]
mod memo;
#[cfg(feature = "arrow")]
pub mod model;
#[cfg(feature = "arrow")]
mod order;
#[cfg(feature = "arrow")]
pub mod plan;
#[cfg(feature = "arrow")]
pub mod profiles;
#[cfg(feature = "arrow")]
mod query;
#[cfg(feature = "arrow")]
pub mod reply;
#[cfg(feature = "arrow")]
mod report;
#[cfg(feature = "arrow")]
pub mod rpc;
mod rule;
#[cfg(feature = "arrow")]
mod rules;
#[cfg(feature = "arrow")]
mod scans;
#[cfg(feature = "arrow")]
pub mod source;
#[cfg(feature = "arrow")]
mod sql;
#[cfg(feature = "arrow")]
mod sql_type;
#[cfg(feature = "arrow")]
mod suggest;
#[doc(hidden)]
#[cfg(feature = "arrow")]
pub mod synthetic;
#[cfg(feature = "arrow")]
mod tokens;
#[cfg(feature = "arrow")]
pub mod translate;
mod wire;

#[cfg(feature = "arrow")]
pub use analysis::analyze;
#[cfg(feature = "arrow")]
pub use decode::{Header, decode, detect_wire};
#[cfg(feature = "arrow")]
pub use encode::encode;
pub use finding::{Counts, Finding, Invalid, Summary};
#[cfg(all(fuzzing, feature = "arrow"))]
pub use ipc::compare_readers;
#[cfg(feature = "arrow")]
pub use model::Catalog;
#[cfg(feature = "arrow")]
pub use plan::plan;
pub use rule::{Rule, Severity};
#[cfg(feature = "arrow")]
pub use rules::check;
#[cfg(feature = "arrow")]
pub use scans::check_scans;
#[cfg(fuzzing)]
#[cfg(feature = "arrow")]
pub use sql::fuzz_sql;
#[cfg(feature = "arrow")]
pub use sql_type::{SqlTypeError, sql_field, sql_type_name};
pub use wire::{UnknownWire, Wire};
#[cfg(feature = "arrow")]
pub use {arrow_array, arrow_schema};

/// The steps of a plan. Computing one needs the `arrow` feature.
#[cfg(not(feature = "arrow"))]
pub mod plan {
    mod step;

    pub use step::{Class, Dependent, Kind, Plan, Step};
}
