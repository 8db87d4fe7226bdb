package dev.sinter.sql;

/** What a write does if there is data already. */
public enum SaveMode {
    Append,
    Overwrite,
    ErrorIfExists,
    Ignore
}
