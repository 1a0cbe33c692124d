//! Whenever pubgate's reader accepts a stream, `arrow-ipc` must accept it and read the same values.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    pubgate_catalog::compare_readers(bytes);
});
