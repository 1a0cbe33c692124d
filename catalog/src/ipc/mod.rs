//! Reads untrusted Arrow IPC in time and memory bounded by its size and by [`crate::limits`].
//!
//! Streams with a contract schema are validated in place and read through [`Row`] and [`Cell`],
//! without copying or building arrays: a catalog holds tens of thousands of them, mostly of one
//! row. Only batches whose types the publisher chooses, such as defaults and statistics, become
//! Arrow arrays.

mod buffers;
mod conform;
#[cfg(any(test, fuzzing))]
mod differential;
mod fault;
mod flat;
mod frames;
mod reader;
mod schema;
mod stream;
mod values;
mod view;

#[cfg(fuzzing)]
pub use differential::compare_readers;
pub(crate) use fault::{Budget, Fault, Result};
pub(crate) use frames::{Frames, metadata_of};
pub(crate) use reader::{Mapping, Reader};
pub(crate) use schema::FieldMetadata;
pub(crate) use stream::{Rows, Stream};
pub(crate) use values::Values;
pub(crate) use view::{Cell, Row};
