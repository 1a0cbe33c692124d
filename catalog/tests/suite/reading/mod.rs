//! From bytes to the model: real catalogs, harmless variations, and bytes that are damaged or
//! hostile.

mod damage;
mod dictionaries;
mod fixtures;
mod hostile;
mod mutation;
pub(crate) mod raw;
mod replies;
mod variations;

use std::sync::LazyLock;

use pubgate_catalog::{Finding, Wire, encode};

use crate::support::{findings_in, stock};

const WIRE: Wire = Wire::REFERENCE;

static STOCK: LazyLock<Vec<u8>> = LazyLock::new(|| encode(&stock(WIRE), WIRE).unwrap());

/// The findings for the stock catalog with other bytes as one category.
fn with(category: &str, stream: &[u8]) -> Vec<Finding> {
    findings_in(&raw::with_category(&STOCK, category, stream), WIRE)
}

/// The first batch of one of the stock catalog's categories.
fn rows(category: &str) -> pubgate_catalog::arrow_array::RecordBatch {
    raw::batches(&raw::category(&STOCK, category)).remove(0)
}

/// The name and the wire of each valid fixture.
pub(crate) fn valid_fixtures() -> impl Iterator<Item = (String, Wire)> {
    fixtures::expectations(true).into_iter().map(|(name, wire, _)| (name, wire))
}
