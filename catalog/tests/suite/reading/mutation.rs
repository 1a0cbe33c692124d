//! Seeded damage to real catalogs. `fuzz/` does the same for longer, guided by coverage.

use std::sync::Arc;

use arrow_schema::Schema;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use pubgate_catalog::{Rule, check, decode, detect_wire, encode, reply};

use super::raw::{category, cell};
use super::{STOCK, WIRE};
use crate::support::fixture;

/// Most of an envelope is padding, so the damage goes to bytes that are not zero, and to their
/// neighbours.
fn assert_survives_damage(envelope: &[u8]) {
    let wire = detect_wire(envelope).unwrap();
    let targets: Vec<_> = (0..envelope.len() - 8).filter(|&at| envelope[at] != 0).collect();
    let byte = prop_oneof![Just(0), Just(1), Just(0x7f), Just(0x80), Just(0xff), any::<u8>()];
    let damage = prop::collection::vec((any::<Index>(), 0..4usize, byte), 1..4);
    let refused = std::cell::Cell::new(0);
    let config = Config {
        cases: 300,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&damage, |damage| {
        let mut bytes = envelope.to_vec();
        for (target, offset, byte) in damage {
            bytes[target.get(&targets) + offset] = byte;
        }
        let _ = reply::read(&bytes);
        match check(&bytes, wire) {
            Ok(summary) => prop_assert_eq!(decode(&bytes, wire)?.counts(), summary.counts),
            Err(invalid) => {
                prop_assert!((1..=100).contains(&invalid.findings.len()));
                refused.set(refused.get() + 1);
            }
        }
        Ok(())
    });
    outcome.unwrap();
    assert!(refused.get() > 150, "only {} of the damaged envelopes were refused", refused.get());
}

#[test]
fn a_damaged_legacy_catalog_gets_a_verdict() {
    assert_survives_damage(&fixture("vgi.v2-2.2/multibatch.arrow"));
}

#[test]
fn a_damaged_catalog_gets_a_verdict() {
    assert_survives_damage(&fixture("vgi.v3-3.2/shop-v2.arrow"));
}

#[test]
fn a_damaged_schema_is_accepted_only_as_arrow_would_read_it() {
    let schema = cell(&category(&STOCK, "tables"), "columns");
    let start = STOCK.windows(schema.len()).position(|window| window == schema).unwrap();
    let mut accepted = 0;
    for at in start..start + schema.len() {
        let mut damaged = STOCK.clone();
        damaged[at] ^= 1 << (at % 5);
        if let Ok(catalog) = decode(&damaged, WIRE) {
            let arrows =
                arrow_ipc::convert::try_schema_from_ipc_buffer(&damaged[start..][..schema.len()]);
            assert_eq!(catalog.tables[0].columns, arrows.unwrap(), "byte {}", at - start);
            accepted += 1;
        }
    }
    assert!((100..schema.len() - 100).contains(&accepted), "{accepted} of {}", schema.len());
}

/// No rule of 2.2 reads a column's metadata, but clients' Arrow readers do.
#[test]
fn a_damaged_comment_on_a_legacy_column_is_refused() {
    let (wire, comment) = ("vgi.v2/2.2".parse().unwrap(), "a comment to damage");
    let mut catalog = decode(&fixture("vgi.v2-2.2/multibatch.arrow"), wire).unwrap();
    let mut fields = catalog.tables[0].columns.fields().to_vec();
    Arc::make_mut(&mut fields[0]).metadata_mut().insert("comment", comment);
    catalog.tables[0].columns = Schema::new(fields);
    let mut envelope = encode(&catalog, wire).unwrap();
    check(&envelope, wire).unwrap();

    let at = envelope.windows(comment.len()).position(|text| text == comment.as_bytes());
    envelope[at.unwrap()] = 0xff;
    assert_eq!(check(&envelope, wire).unwrap_err().findings[0].rule, Rule::Malformed);
}
