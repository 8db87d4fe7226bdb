package dev.sinter.sql.types;

/** A run of bytes. */
public final class BinaryType extends DataType {
    static final BinaryType INSTANCE = new BinaryType();

    private BinaryType() {}
    @Override public String typeName() { return "binary"; }
    @Override public String simpleString() { return "binary"; }
}
