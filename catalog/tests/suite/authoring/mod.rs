//! Writing catalogs: the encoder, the builder, descriptions, profiles and worker requests.

mod builder;
mod description;
mod encoder;
mod profiles;
mod properties;
mod python_sdk;
mod rpc;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_ipc::reader::StreamReader;
use pubgate_catalog::Wire;
use pubgate_catalog::builder::{Column, Table};

const SHOP: &str = include_str!("../../../../examples/shop.toml");

fn wire(name: &str) -> Wire {
    name.parse().unwrap()
}

fn legacy() -> Wire {
    wire("vgi.v2/2.2")
}

fn table(name: &str, columns: &[(&str, &str)]) -> Table {
    Table::new(name)
        .columns(columns.iter().map(|(name, sql_type)| Column::sql(name, sql_type).unwrap()))
}

/// Reads a stream with arrow-ipc, which shares no code with this crate's reader.
fn batches(stream: &[u8]) -> Vec<RecordBatch> {
    StreamReader::try_new(stream, None).unwrap().map(Result::unwrap).collect()
}

/// The bytes in a record's binary field.
fn cell(record: &[u8], field: &str) -> Option<Vec<u8>> {
    batches(record)[0][field].as_binary::<i32>().iter().next().unwrap().map(<[u8]>::to_vec)
}
