package dev.sinter.sql.types;

/** Text. */
public class StringType extends DataType {
    static final StringType INSTANCE = new StringType();

    StringType() {}
    @Override public String typeName() { return "string"; }
}
