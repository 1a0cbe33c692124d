//! Building any text must give either diagnostics that render, or an envelope that passes the rules.
#![no_main]

use pubgate_catalog::{check, description};

libfuzzer_sys::fuzz_target!(|toml: &str| match description::build(toml, None) {
    Ok(built) => drop(check(&built.bytes, built.wire).expect("what is built is valid")),
    Err(error) => assert!(!error.render("fuzz.toml").is_empty()),
});
