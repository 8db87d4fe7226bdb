package dev.sinter.sql.types;

/** The type of a bare NULL. */
public final class NullType extends DataType {
    static final NullType INSTANCE = new NullType();

    private NullType() {}
    @Override public String typeName() { return "void"; }
    @Override public String simpleString() { return "void"; }
}
