package dev.sinter.sql.types;

/** Text of at most some length. */
public final class VarcharType extends StringType {
    private final int length;

    public VarcharType(int length) { this.length = length; }
    public int length() { return length; }
    @Override public String typeName() { return "varchar(" + length + ")"; }
    @Override public String toString() { return "VarcharType(" + length + ")"; }
}
