//! Catalogs that the upstream SDKs wrote.

use pubgate_catalog::arrow_schema::DataType;
use pubgate_catalog::model::{Catalog, ConstraintKind, ParameterDefaults};
use pubgate_catalog::{Header, Rule, Wire, check, decode, detect_wire, encode};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{assert_only, findings_in, fixture, fixture_path, stock, wire};

/// Each fixture's name, wire and expectations.
pub(super) fn expectations(valid: bool) -> Vec<(String, Wire, Value)> {
    let mut all = Vec::new();
    for folder in ["vgi.v2-2.2", "vgi.v3-3.0", "vgi.v3-3.2"] {
        let listed = std::fs::read(fixture_path(folder).join("expected.json")).unwrap();
        let listed: serde_json::Map<String, Value> = serde_json::from_slice(&listed).unwrap();
        let wanted = listed.into_iter().filter(|(_, expected)| expected["valid"] == valid);
        all.extend(wanted.map(|(name, expected)| {
            (format!("{folder}/{name}"), wire(&folder.replace('-', "/")), expected)
        }));
    }
    all
}

fn decoded(name: &str) -> Catalog {
    let envelope = fixture(name);
    decode(&envelope, detect_wire(&envelope).unwrap()).unwrap()
}

#[test]
fn valid_fixtures_pass_with_their_version_etag_and_counts() {
    let valid = expectations(true);
    assert_eq!(valid.len(), 8);
    for (name, wire, expected) in valid {
        let envelope = fixture(&name);
        assert_eq!(expected["sha256"], hex::encode(Sha256::digest(&envelope)), "{name}");
        let (summary, header) = (check(&envelope, wire).unwrap(), Header::read(&envelope).unwrap());
        let stated = json!([expected["catalog_version"], expected["etag"]]);
        assert_eq!(json!([summary.catalog_version, summary.etag]), stated, "{name}");
        assert_eq!(json!([header.catalog_version, header.etag]), stated, "{name}");
        assert_eq!(json!(summary.counts), expected["rows"], "{name}");
    }
}

#[test]
fn valid_fixtures_survive_being_written_again() {
    for (name, wire, _) in expectations(true) {
        let catalog = decode(&fixture(&name), wire).unwrap();
        assert_eq!(decode(&encode(&catalog, wire).unwrap(), wire).unwrap(), catalog, "{name}");
    }
}

#[test]
fn each_refused_fixture_gives_one_error_that_names_the_fault() {
    let refused = expectations(false);
    assert_eq!(refused.len(), 20);
    for (name, wire, expected) in refused {
        let envelope = fixture(&name);
        decode(&envelope, wire).expect("it breaks only a serving rule");
        let [finding] = check(&envelope, wire).unwrap_err().findings.try_into().unwrap();
        let object = ["table", "view", "macro"].iter().find_map(|kind| expected.get(kind));
        assert_eq!(
            json!([finding.schema, finding.object, finding.constraint_id, finding.column_path]),
            json!([
                expected["schema_path"],
                object,
                expected["constraint_id"],
                expected["column_path"]
            ]),
            "{name}"
        );
        assert!(
            finding.message.contains(expected["parameter"].as_str().unwrap_or_default()),
            "{name}"
        );
    }
}

#[test]
fn batches_and_dictionary_replacements_do_not_change_the_catalog() {
    let pairs = [
        ["vgi.v2-2.2/library.arrow", "vgi.v2-2.2/multibatch.arrow"],
        ["vgi.v3-3.0/shop-v1.arrow", "vgi.v3-3.0/shop-v1-batches.arrow"],
        ["vgi.v3-3.0/shop-v1.arrow", "vgi.v3-3.2/shop-v1.arrow"],
    ];
    for [whole, mut split] in pairs.map(|pair| pair.map(decoded)) {
        (split.version, split.etag) = (whole.version, whole.etag.clone());
        assert_eq!(whole, split);
    }
}

#[test]
fn nested_records_are_opened_and_null_differs_from_empty() {
    let shop = decoded("vgi.v3-3.0/shop-v1.arrow");
    let orders = shop.tables.iter().find(|table| table.name == "orders").unwrap();
    let key = orders
        .constraints
        .iter()
        .find(|constraint| constraint.id() == "orders.customer.fk")
        .unwrap();
    assert_eq!(key.definition.kind, ConstraintKind::ForeignKey);
    assert_eq!(key.definition.foreign_key.as_ref().unwrap().referenced_table.name, "customers");
    assert_eq!(key.referenced_constraint.as_ref().unwrap().name, "customers.pk");
    assert_eq!(orders.columns.field_with_name("status").unwrap().data_type(), &DataType::Utf8);

    let function =
        |name: &str| shop.functions.iter().find(|function| function.name == name).unwrap();
    assert_eq!(function("spell_price").parameter_default_values, ParameterDefaults::Empty);
    assert_eq!(function("stock_moves").output_schema, None);
    assert!(
        shop.functions
            .iter()
            .any(|function| function.parameter_default_values == ParameterDefaults::Null)
    );
}

#[test]
fn the_schemas_tell_the_revision_as_far_as_reading_needs() {
    let detected = Wire::all()
        .map(|wire| detect_wire(&encode(&stock(wire), wire).unwrap()).unwrap().revision());
    assert_eq!(detected.collect::<Vec<_>>(), ["2.2", "3.0", "3.0", "3.2", "3.3", "3.3"]);
    assert_eq!(detect_wire(&fixture("vgi.v3-3.0/empty.arrow")), Ok(Wire::REFERENCE));
    assert_only(
        &detect_wire(b"[catalog]").unwrap_err().findings,
        Rule::Malformed,
        "not an Arrow IPC stream",
    );
}

#[test]
fn bytes_of_another_revision_are_refused_with_its_name() {
    let found = findings_in(&fixture("vgi.v3-3.0/shop-v1.arrow"), Wire::REFERENCE);
    let message = "tables: field \"scan_planning\" is missing; the bytes match vgi.v3/3.0 and vgi.v3/3.1, not vgi.v3/3.2";
    assert_eq!((found[0].rule, found[0].message.as_str()), (Rule::ContractMismatch, message));
    let found = findings_in(&fixture("vgi.v2-2.2/library.arrow"), Wire::REFERENCE);
    assert_only(&found, Rule::ContractMismatch, "the bytes match vgi.v2/2.2");
}

#[test]
fn a_wire_is_its_text() {
    assert_eq!((Wire::REFERENCE.protocol(), Wire::REFERENCE.revision()), ("vgi.v3", "3.2"));
    assert_eq!(
        serde_json::from_value::<Wire>(json!(Wire::REFERENCE)).unwrap().to_string(),
        "vgi.v3/3.2"
    );
    assert!("3.2".parse::<Wire>().unwrap_err().to_string().contains("vgi.v2/2.2, vgi.v3/3.0"));
    assert_eq!(wire("vgi.v3/3.1").contract_hash(), wire("vgi.v3/3.0").contract_hash());
    assert_eq!(wire("vgi.v3/3.4").contract_hash(), None);
}
