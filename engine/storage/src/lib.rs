//! Parquet, Arrow and the cached column format.
