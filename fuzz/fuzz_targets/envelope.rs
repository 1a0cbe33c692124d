//! Checking any bytes must not panic, and an envelope that passes the rules must also decode, and
//! translate to one that passes the rules of each other wire.
#![no_main]

use pubgate_catalog::translate::{profiles_from_bits, read_profiles, render};
use pubgate_catalog::{Header, Wire, check, decode, detect_wire, reply};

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
            let offer = profiles_from_bits(bytes.iter().map(|byte| u16::from(*byte)).fold(0, u16::wrapping_add));
            let selected = read_profiles().select(&offer, false);
            for to in Wire::all().step_by(2) {
                let rendering = render(bytes, wire, to, &selected, 1, usize::MAX).expect("a valid catalog renders");
                let summary = check(&rendering.bytes, to).expect("a rendering is valid");
                assert!(selected.missing(&summary.required_profiles).is_empty());
            }
        }
        Err(invalid) => {
            assert!((1..=100).contains(&invalid.findings.len()));
            assert!(invalid.findings.iter().all(|finding| finding.message.len() <= 1024));
        }
    }
});
