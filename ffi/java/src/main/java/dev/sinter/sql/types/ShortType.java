package dev.sinter.sql.types;

/** An integer of 16 bits. */
public final class ShortType extends IntegralType {
    static final ShortType INSTANCE = new ShortType();

    private ShortType() {}
    @Override public String typeName() { return "short"; }
    @Override public String simpleString() { return "smallint"; }
}
