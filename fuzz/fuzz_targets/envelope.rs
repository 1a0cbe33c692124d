//! Checking any bytes must not panic, and an envelope that passes the rules must also decode.
#![no_main]

use pubgate_catalog::{Header, check, decode, detect_wire, reply};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = reply::read(bytes);
    let Ok(wire) = detect_wire(bytes) else { return };
    match check(bytes, wire) {
        Ok(summary) => {
            assert_eq!(
                decode(bytes, wire).expect("a valid catalog decodes").counts(),
                summary.counts
            );
            assert_eq!(
                Header::read(bytes).expect("a valid catalog has a header").etag,
                summary.etag
            );
        }
        Err(invalid) => {
            assert!((1..=100).contains(&invalid.findings.len()));
            assert!(invalid.findings.iter().all(|finding| finding.message.len() <= 1024));
        }
    }
});
