//! Decoding requests, and the replies that need no snapshot.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use pubgate_catalog::arrow_array::cast::AsArray;
use pubgate_catalog::arrow_array::types::TimestampMicrosecondType;
use pubgate_catalog::arrow_array::{ArrayRef, BinaryArray, RecordBatch, StringArray};
use pubgate_catalog::model::{FunctionType, MacroType};
use pubgate_catalog::profiles::Capabilities;
use pubgate_catalog::reply::{self, Reply};
use pubgate_catalog::rpc::server::*;
use pubgate_catalog::translate::read_profiles;
use pubgate_catalog::{Wire, rpc};

use super::{V3, legacy};
use crate::reading::raw::{Message, batches, cell, edited, stream, with_bytes};
use crate::support::{fixture, path, wire};

/// The method and body of each request that vgi-python 0.47.0 sent in one session. The fixture has a
/// line for each: a number, `-`, the method, a space, and the uncompressed body in base64.
fn python_requests() -> Vec<(String, Vec<u8>)> {
    let lines = String::from_utf8(fixture("python-requests.txt")).unwrap();
    let requests = lines.lines().map(|line| line[3..].split_once(' ').unwrap());
    requests
        .map(|(method, body)| (method.to_owned(), BASE64_STANDARD.decode(body).unwrap()))
        .collect()
}

fn python_request(method: &str) -> Vec<u8> {
    python_requests().into_iter().find(|(name, _)| name == method).unwrap().1
}

fn decode(protocol: &str, method: &str, body: &[u8]) -> Result<Request, Error> {
    Method::find(protocol, method)?.decode(body)
}

fn attach(wire: Wire, body: &[u8]) -> Result<Attach, Error> {
    match decode(wire.protocol(), rpc::ATTACH, body)?.call {
        Call::Attach(attach) => Ok(*attach),
        other => panic!("{other:?}"),
    }
}

/// Gives a request's batch the metadata of a call of `method` at this version, and then edits it.
fn sent_as(
    body: &[u8],
    method: &str,
    version: &str,
    edit: impl FnOnce(&mut Vec<Message>),
) -> Vec<u8> {
    edited(body, |messages| {
        messages.last_mut().unwrap().metadata = [
            ("vgi_rpc.method", method),
            ("vgi_rpc.request_version", "1"),
            ("vgi_rpc.protocol_version", version),
        ]
        .into();
        edit(messages);
    })
}

#[track_caller]
fn assert_refused<T>(
    outcome: Result<T, Error>,
    status: u16,
    code: &str,
    kind: Option<&str>,
    saying: &str,
) {
    let error = outcome.err().expect("it is refused");
    let Ok(Reply::Error { message, code: sent_code, kind: sent_kind, .. }) =
        reply::read(&error.encode())
    else {
        panic!("{error:?} is not read as an error")
    };
    assert_eq!(
        (error.status(), sent_code.as_deref(), sent_kind.as_deref()),
        (status, Some(code), kind)
    );
    assert!(message.contains(saying), "{message}");
}

#[test]
fn every_request_of_the_python_client_is_decoded() {
    let (main, name) = (|| path(&["main"]), str::to_owned);
    let mut calls = Vec::new();
    for (method, body) in python_requests() {
        match decode("vgi.v2", &method, &body) {
            Ok(Request { call: Call::Attach(attach), .. }) => {
                assert_eq!(
                    (&*attach.name, attach.data_version_spec.as_deref()),
                    ("shop", Some("@3"))
                );
            }
            Ok(Request { wire, handle, call, .. }) => {
                assert_eq!(
                    (wire, &*handle),
                    (legacy(), if call == Call::Catalogs { &b""[..] } else { b"handle" })
                );
                calls.push(call);
            }
            Err(error) => {
                assert_eq!((&*method, error.code()), ("catalog_table_drop", "FAILED_PRECONDITION"))
            }
        }
    }
    let expected = [
        Call::Catalogs,
        Call::Version,
        Call::Contents { if_none_match: None },
        Call::Contents { if_none_match: Some(name("5-old")) },
        Call::TransactionBegin,
        Call::TransactionEnd,
        Call::TransactionEnd,
        Call::CopyFromFormats,
    ];
    let queries = [
        Query::Schemas,
        Query::Schema(path(&["MAIN"])),
        Query::Tables(main()),
        Query::Views(main()),
        Query::Functions(main(), FunctionType::Scalar),
        Query::Functions(main(), FunctionType::Table),
        Query::Functions(main(), FunctionType::Aggregate),
        Query::Macros(main(), MacroType::Scalar),
        Query::Macros(main(), MacroType::Table),
        Query::Indexes(main()),
        Query::Table(main(), name("Orders")),
        Query::TimeTravel,
        Query::View(main(), name("v")),
        Query::Macro(main(), name("m")),
        Query::Index(main(), name("teas_by_sku")),
        Query::ScanBranches(main(), name("orders")),
        Query::ScanFunction(main(), name("orders")),
        Query::ColumnStatistics(main(), name("orders")),
    ];
    assert_eq!(calls, [&expected[..], &queries.map(Call::Query), &[Call::Detach]].concat());
}

#[test]
fn each_wire_takes_its_own_form_of_the_scan_methods() {
    let (branches, function) =
        ("catalog_table_scan_branches_get", "catalog_table_scan_function_get");
    let old = python_request(branches);
    let row = batches(&old).remove(0);
    let fields = row.schema_ref().fields().iter().zip(row.columns());
    let columns =
        fields.map(|(field, column)| (field.name().as_str(), column.clone(), field.is_nullable()));
    let filters: ArrayRef = Arc::new(BinaryArray::from_vec(vec![b"ignored"]));
    let new = RecordBatch::try_from_iter_with_nullable(columns.chain([(
        "pushdown_filters",
        filters,
        true,
    )]));
    let new = stream(&[new.unwrap()]);
    let statuses = Wire::all().skip(1).map(|wire| {
        [(branches, &old), (branches, &new), (function, &old)].map(|(method, body)| {
            let body = sent_as(body, method, &format!("{}.7", wire.revision()), |_| ());
            decode("vgi.v3", method, &body)
                .map(|it| assert_eq!(it.wire, wire))
                .map_or_else(|it| it.status(), |()| 0)
        })
    });
    assert_eq!(
        statuses.collect::<Vec<_>>(),
        [[0, 400, 0], [0, 400, 0], [400, 0, 0], [400, 0, 404], [400, 0, 404]]
    );
}

#[test]
fn an_attach_gives_its_offer_and_a_digest_that_follows_its_options() {
    for wire in Wire::all() {
        let with = |region: &str| {
            let options = [("region".to_owned(), region.into())];
            attach(wire, &rpc::attach_request_offering(wire, "shop", &options, &read_profiles()))
                .unwrap()
        };
        assert_eq!(
            with("eu").offer,
            if wire.is_legacy() { Capabilities::default() } else { read_profiles() }
        );
        assert_eq!(with("eu"), with("eu"));
        assert_ne!(with("eu").options_digest, with("us").options_digest);
    }
    let mut offer = Capabilities::default();
    offer.read.push("Not a name".into());
    let refused = attach(V3, &rpc::attach_request_offering(V3, "shop", &[], &offer));
    assert_refused(refused, 200, "INVALID_ARGUMENT", None, "is not a profile name");
}

#[test]
fn a_client_that_describes_more_of_itself_can_attach() {
    let offer: ArrayRef =
        Arc::new(BinaryArray::from_vec(vec![&Capabilities::client_offer().encode()]));
    let more: ArrayRef = Arc::new(StringArray::from(vec!["new"]));
    let client =
        stream(&[RecordBatch::try_from_iter([("mood", more), ("catalog", offer)]).unwrap()]);
    let body = rpc::attach_request(V3, "shop", &[]);
    let request =
        stream(&[with_bytes(&batches(&cell(&body, "request"))[0], "client_capabilities", &client)]);
    let body = sent_as(
        &stream(&[with_bytes(&batches(&body)[0], "request", &request)]),
        rpc::ATTACH,
        "3.2.0",
        |_| (),
    );
    assert_eq!(attach(V3, &body).unwrap().offer, Capabilities::client_offer());
}

#[test]
fn methods_that_are_not_served_are_refused_without_reading_the_body() {
    let (unimplemented, absent) = ("UNIMPLEMENTED", Some("method_not_implemented"));
    for (protocol, method, status, code, kind, saying) in [
        ("vgi.v3", "catalog_table_create", 200, "FAILED_PRECONDITION", None, "read-only"),
        ("vgi.v2", "bind", 200, unimplemented, None, "runs no functions"),
        ("vgi.v2", "init/exchange", 200, unimplemented, None, "runs no functions"),
        ("vgi.v3", "catalog_dependencies", 404, unimplemented, absent, "catalog_dependencies"),
        ("vgi.v2", "catalog_attach/init", 404, unimplemented, absent, "catalog_attach/init"),
        ("vgi.v2", "nonsense\n", 404, unimplemented, absent, "\"nonsense\\n\""),
        (
            "vgi.v4",
            "catalog_attach",
            404,
            unimplemented,
            Some("protocol_not_supported"),
            "vgi.v2 and vgi.v3",
        ),
    ] {
        assert_refused(decode(protocol, method, b"not Arrow"), status, code, kind, saying);
    }
}

#[test]
fn a_version_that_is_not_served_is_refused_with_those_that_are() {
    let body = rpc::detach_request(V3, b"handle");
    for (protocol, version, saying) in [
        ("vgi.v2", "2.1.0", "Server: 2.2.0"),
        ("vgi.v2", "3.2.0", "Server: 2.2.0"),
        ("vgi.v3", "3.5.0", "Server: 3.4.0, 3.3.0"),
        ("vgi.v3", "3.2", "Client: \"3.2\""),
        ("vgi.v3", "3.2.x", "Client: \"3.2.x\""),
    ] {
        let refused = decode(protocol, rpc::DETACH, &sent_as(&body, rpc::DETACH, version, |_| ()));
        assert_refused(
            refused,
            400,
            "FAILED_PRECONDITION",
            Some("protocol_version_mismatch"),
            saying,
        );
    }
}

#[test]
fn a_malformed_request_is_refused_with_its_cause() {
    let body = rpc::version_request(V3, b"handle");
    let with = |edit: fn(&mut Vec<Message>)| sent_as(&body, rpc::VERSION, "3.2.0", edit);
    assert_eq!(decode("vgi.v3", rpc::VERSION, &body).unwrap().call, Call::Version);
    assert!(
        decode(
            "vgi.v3",
            rpc::VERSION,
            &with(|it| drop(it[0].metadata.insert("vgi_rpc.log_x", "")))
        )
        .is_ok()
    );
    for (body, saying) in [
        (Vec::new(), "zero-length"),
        (zstd::encode_all(&body[..], 1).unwrap(), "zstd-compressed"),
        (body[..body.len() - 12].to_vec(), "cut short"),
        ([&body[..], b"more"].concat(), "follow the end"),
        (with(Vec::clear), "exactly one batch"),
        (with(|it| it.push(it[0].clone())), "exactly one batch"),
        (with(|it| it.extend(vec![it[0].clone(); 9])), "too many batches"),
        (with(|it| it[0].rows = 0), "0 rows"),
        (with(|it| it[0].metadata.clear()), "vgi_rpc.method is missing"),
        (
            with(|it| drop(it[0].metadata.insert("vgi_rpc.protocol", "vgi.v2"))),
            "vgi_rpc.protocol is \"vgi.v2\"",
        ),
        (rpc::detach_request(V3, b"handle"), "vgi_rpc.method is \"catalog_detach\""),
        (
            sent_as(&rpc::detach_request(V3, b""), rpc::VERSION, "3.2.0", |_| ()),
            "\"transaction_opaque_data\" is missing",
        ),
    ] {
        assert_refused(decode("vgi.v3", rpc::VERSION, &body), 400, "UNKNOWN", None, saying);
    }
}

#[test]
fn no_damaged_byte_makes_the_decoder_panic() {
    for method in [rpc::ATTACH, "catalog_schema_contents_macros"] {
        let body = python_request(method);
        let damaged = (0..body.len()).map(|at| {
            let mut body = body.clone();
            body[at] ^= 1 << (at % 8);
            decode("vgi.v2", method, &body)
        });
        assert!(damaged.filter(Result::is_err).count() > body.len() / 3);
    }
}

#[test]
fn the_client_half_reads_what_the_server_half_writes() {
    for wire in Wire::all() {
        let selected = read_profiles().select(&Capabilities::client_offer(), false);
        let attachment = Attachment {
            handle: b"handle",
            catalog_version: 9,
            frozen: true,
            default_schema: "depot",
            resolved_data_version: Some("@3"),
            implemented: &read_profiles(),
            selected: &selected,
        };
        let result = cell(&attach_reply(wire, attachment), "result");
        let read = rpc::attach_result(&result, wire).unwrap();
        assert_eq!((&*read.attach_opaque_data, read.catalog_version), (&b"handle"[..], 9));
        assert!(
            read.catalog_version_frozen
                && read.supports_catalog_contents
                && !read.supports_transactions
        );
        assert_eq!(read.resolved_data_version.as_deref(), Some("@3"));
        assert_eq!(
            read.selected_capabilities,
            if wire.is_legacy() { Capabilities::default() } else { selected }
        );
        assert_eq!(batches(&result)[0]["default_schema"].as_string::<i32>().value(0), "depot");

        assert_eq!(rpc::version_result(&cell(&version_reply(wire, 12), "result"), wire), Ok(12));
        let begun = batches(&cell(&transaction_begin_reply(wire), "result")).remove(0);
        assert!(begun["transaction_opaque_data"].is_null(0));
        assert_eq!(super::snapshots::items(&no_items_reply(wire)), []);
    }
    assert_eq!(reply::read(empty_reply()), Ok(Reply::Empty));
}

#[test]
fn a_catalog_is_listed_with_its_releases() {
    let release = Release {
        version: "@2".into(),
        released_at: Some(86_400_000_000),
        summary: "Adds a view".into(),
    };
    let catalogs = [CatalogInfo { name: "shop".into(), releases: vec![release] }];
    let [shop] =
        super::snapshots::items(&catalogs_reply(wire("vgi.v3/3.4"), &catalogs)).try_into().unwrap();
    let releases = shop["releases"].as_list::<i32>().value(0);
    assert_eq!(shop["name"].as_string::<i32>().value(0), "shop");
    assert_eq!(releases.as_struct()["version"].as_string::<i32>().value(0), "@2");
    assert_eq!(
        releases.as_struct()["released_at"].as_primitive::<TimestampMicrosecondType>().value(0),
        86_400_000_000
    );
}
