package dev.sinter.sql.types;

/** A date and a time of day, in no time zone. */
public final class TimestampNTZType extends DataType {
    static final TimestampNTZType INSTANCE = new TimestampNTZType();

    private TimestampNTZType() {}
    @Override public String typeName() { return "timestamp_ntz"; }
    @Override public String simpleString() { return "timestamp_ntz"; }
}
