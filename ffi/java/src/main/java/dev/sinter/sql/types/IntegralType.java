package dev.sinter.sql.types;

/** Any integer. */
public abstract class IntegralType extends NumericType {
    IntegralType() {}
}
