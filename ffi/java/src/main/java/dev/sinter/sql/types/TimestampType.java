package dev.sinter.sql.types;

/** An instant, to the microsecond. */
public final class TimestampType extends DataType {
    static final TimestampType INSTANCE = new TimestampType();

    private TimestampType() {}
    @Override public String typeName() { return "timestamp"; }
    @Override public String simpleString() { return "timestamp"; }
}
