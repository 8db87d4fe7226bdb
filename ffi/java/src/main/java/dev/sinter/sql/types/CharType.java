package dev.sinter.sql.types;

/** Text of one length. */
public final class CharType extends StringType {
    private final int length;

    public CharType(int length) { this.length = length; }
    public int length() { return length; }
    @Override public String typeName() { return "char(" + length + ")"; }
    @Override public String toString() { return "CharType(" + length + ")"; }
}
