//! Parsing any text with either grammar must not panic, nor must inferring the type of the result.
#![no_main]

libfuzzer_sys::fuzz_target!(|sql: &str| pubgate_catalog::fuzz_sql(sql));
