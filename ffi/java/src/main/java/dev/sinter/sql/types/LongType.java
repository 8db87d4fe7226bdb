package dev.sinter.sql.types;

/** An integer of 64 bits. */
public final class LongType extends IntegralType {
    static final LongType INSTANCE = new LongType();

    private LongType() {}
    @Override public String typeName() { return "long"; }
    @Override public String simpleString() { return "bigint"; }
}
