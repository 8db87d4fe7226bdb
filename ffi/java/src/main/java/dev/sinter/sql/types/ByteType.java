package dev.sinter.sql.types;

/** An integer of 8 bits. */
public final class ByteType extends IntegralType {
    static final ByteType INSTANCE = new ByteType();

    private ByteType() {}
    @Override public String typeName() { return "byte"; }
    @Override public String simpleString() { return "tinyint"; }
}
