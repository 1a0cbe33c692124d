//! Decoding any body as any method must not panic. It gives a call, which a snapshot can answer, or an
//! error that is the caller's fault and that a client can read.
#![no_main]

use std::sync::LazyLock;

use pubgate_catalog::reply::{self, Reply};
use pubgate_catalog::rpc::server::{Call, Method, Snapshot};
use pubgate_catalog::{Wire, synthetic};

static SNAPSHOT: LazyLock<Snapshot> = LazyLock::new(|| {
    Snapshot::new(synthetic::catalog(3, Wire::REFERENCE), Wire::REFERENCE).expect("it is valid")
});

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    // The path must name the method that the body names, so take it from the body.
    let start = body.windows(8).rposition(|word| word == b"catalog_").unwrap_or_default();
    let name = body[start..].split(|byte| *byte == 0).next().unwrap_or_default();
    for protocol in ["vgi.v2", "vgi.v3"] {
        let method = Method::find(protocol, &String::from_utf8_lossy(name))
            .or_else(|_| Method::find(protocol, "catalog_attach"));
        let answer = method.and_then(|method| method.decode(body)).and_then(|request| {
            assert_eq!(request.wire.protocol(), protocol);
            match request.call {
                Call::Query(query) => SNAPSHOT.answer(&query).map(drop),
                _ => Ok(()),
            }
        });
        if let Err(error) = answer {
            assert!(matches!(error.status(), 200 | 400 | 404) && error.code() != "INTERNAL");
            assert!(matches!(reply::read(&error.encode()), Ok(Reply::Error { .. })));
        }
    }
});
