//! Any text is accepted or refused by both grammars, and an accepted expression has a type or a
//! reason for none.
#![no_main]

libfuzzer_sys::fuzz_target!(|sql: &str| pubgate_catalog::fuzz_sql(sql));
