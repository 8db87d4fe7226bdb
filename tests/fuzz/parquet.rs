#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drop(sinter_fuzz::parquet(bytes)));
