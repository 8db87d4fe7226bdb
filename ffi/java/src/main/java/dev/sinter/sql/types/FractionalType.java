package dev.sinter.sql.types;

/** Any number that may have a fraction. */
public abstract class FractionalType extends NumericType {
    FractionalType() {}
}
