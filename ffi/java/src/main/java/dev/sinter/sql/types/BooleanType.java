package dev.sinter.sql.types;

/** True or false. */
public final class BooleanType extends DataType {
    static final BooleanType INSTANCE = new BooleanType();

    private BooleanType() {}
    @Override public String typeName() { return "boolean"; }
    @Override public String simpleString() { return "boolean"; }
}
