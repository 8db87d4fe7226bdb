package dev.sinter.sql.types;

/** Any number. */
public abstract class NumericType extends DataType {
    NumericType() {}
}
