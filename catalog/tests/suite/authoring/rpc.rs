use arrow_array::cast::AsArray;
use arrow_schema::DataType;
use pubgate_catalog::profiles::Capabilities;
use pubgate_catalog::{Rule, Wire, rpc};

use super::{batches, cell, legacy};

/// The metadata of a stream's second message, which is its batch.
fn batch_metadata(stream: &[u8]) -> Vec<(&str, &str)> {
    let schema_end = 8 + u32::from_le_bytes(stream[4..8].try_into().unwrap()) as usize;
    let pairs =
        arrow_ipc::root_as_message(&stream[schema_end + 8..]).unwrap().custom_metadata().unwrap();
    pairs.iter().map(|pair| (pair.key().unwrap(), pair.value().unwrap())).collect()
}

#[test]
fn a_request_names_its_method_and_revision_on_the_batch() {
    let request = rpc::contents_request(Wire::REFERENCE, b"handle", Some("e1"));
    assert_eq!(
        batch_metadata(&request),
        [
            ("vgi_rpc.method", "catalog_contents"),
            ("vgi_rpc.protocol", "vgi.v3"),
            ("vgi_rpc.protocol_version", "3.2.0"),
            ("vgi_rpc.request_version", "1"),
        ]
    );
    let batch = &batches(&request)[0];
    assert_eq!(
        batch.schema().fields().iter().map(|field| field.is_nullable()).collect::<Vec<_>>(),
        [false, true]
    );
    assert_eq!(batch["if_none_match"].as_string::<i32>().value(0), "e1");
    assert_eq!(
        cell(&rpc::detach_request(legacy(), b"handle"), "attach_opaque_data").unwrap(),
        b"handle"
    );
}

#[test]
fn only_v3_attaches_with_the_default_offer() {
    for wire in Wire::all() {
        let request = cell(&rpc::attach_request(wire, "shop", &[]), "request").unwrap();
        let offer =
            cell(&request, "client_capabilities").map(|client| cell(&client, "catalog").unwrap());
        assert_eq!(offer, (!wire.is_legacy()).then(|| Capabilities::default_offer().encode()));
        assert_eq!(cell(&request, "options"), None);
    }
}

#[test]
fn attach_options_keep_their_types() {
    let values: [rpc::Literal; 4] = ["eu".into(), true.into(), 7.into(), 0.5.into()];
    let options: Vec<_> =
        ["region", "fresh", "depth", "share"].map(String::from).into_iter().zip(values).collect();
    let request = cell(&rpc::attach_request(legacy(), "shop", &options), "request").unwrap();
    let row = batches(&cell(&request, "options").unwrap()).remove(0);
    let types: Vec<_> = row.columns().iter().map(|column| column.data_type().clone()).collect();
    assert_eq!(types, [DataType::Utf8, DataType::Boolean, DataType::Int64, DataType::Float64]);
    assert_eq!(row["region"].as_string::<i32>().value(0), "eu");
}

#[test]
fn another_record_is_no_attach_result() {
    let invalid =
        rpc::attach_result(&Capabilities::served().encode(), Wire::REFERENCE).unwrap_err();
    assert_eq!(invalid.findings[0].rule, Rule::ContractMismatch);
}
