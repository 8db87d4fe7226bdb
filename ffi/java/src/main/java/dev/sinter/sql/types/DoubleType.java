package dev.sinter.sql.types;

/** A floating-point number of 64 bits. */
public final class DoubleType extends FractionalType {
    static final DoubleType INSTANCE = new DoubleType();

    private DoubleType() {}
    @Override public String typeName() { return "double"; }
    @Override public String simpleString() { return "double"; }
}
