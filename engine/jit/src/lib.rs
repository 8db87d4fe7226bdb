//! A typed builder over Cranelift, with code memory and a kernel cache.
