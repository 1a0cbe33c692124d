//! Detects an envelope's wire from the schemas of its categories, because an envelope does not name
//! its wire.

use super::envelope;
use crate::contract::CATEGORIES;
use crate::ipc::{Fault, Reader, Result};
use crate::{Invalid, Rule, Wire};

/// Finds a wire that can decode an uncompressed envelope.
///
/// Several wires may write the same bytes. This then returns [`Wire::REFERENCE`] if it is among
/// them, and otherwise the oldest. If no wire matches, the error has the findings for the closest
/// one.
pub fn detect_wire(envelope: &[u8]) -> Result<Wire, Invalid> {
    let mut closest = (usize::MAX, Wire::REFERENCE);
    for wire in [Wire::REFERENCE].into_iter().chain(Wire::all()) {
        match mismatched_categories(envelope, wire)
            .map_err(|fault| fault.into_invalid("envelope"))?
        {
            0 => return Ok(wire),
            count if count < closest.0 => closest = (count, wire),
            _ => {}
        }
    }
    crate::check(envelope, closest.1).map(|_| closest.1)
}

/// If the fault is a mismatch with the declared wire, appends the wires that the bytes do match.
pub(super) fn with_matching_wires(fault: Fault, envelope: &[u8], declared: Wire) -> Fault {
    if fault.rule() != Rule::ContractMismatch {
        return fault;
    }
    let matching =
        Wire::all().filter(|wire| matches!(mismatched_categories(envelope, *wire), Ok(0)));
    match matching.map(Wire::as_str).collect::<Vec<_>>().join(" and ").as_str() {
        "" => fault.and(format_args!("the bytes match neither {declared} nor any other revision")),
        others => fault.and(format_args!("the bytes match {others}, not {declared}")),
    }
}

/// Counts the categories whose streams do not match the contract of `wire`.
fn mismatched_categories(envelope: &[u8], wire: Wire) -> Result<usize> {
    envelope::open(&mut Reader::new(wire), envelope, |reader, _, mut response| {
        let streams = CATEGORIES
            .iter()
            .filter_map(|(field, record)| Some((response.take(field).present()?, record)));
        Ok(streams
            .filter(|(stream, record)| reader.stream(stream.bytes(), record).is_err())
            .count())
    })
}
