package dev.sinter.sql.types;

/** An integer of 32 bits. */
public final class IntegerType extends IntegralType {
    static final IntegerType INSTANCE = new IntegerType();

    private IntegerType() {}
    @Override public String typeName() { return "integer"; }
    @Override public String simpleString() { return "int"; }
}
