package dev.sinter.sql.types;

/** A floating-point number of 32 bits. */
public final class FloatType extends FractionalType {
    static final FloatType INSTANCE = new FloatType();

    private FloatType() {}
    @Override public String typeName() { return "float"; }
    @Override public String simpleString() { return "float"; }
}
