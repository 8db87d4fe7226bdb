package dev.sinter.sql.types;

/** A day of the calendar. */
public final class DateType extends DataType {
    static final DateType INSTANCE = new DateType();

    private DateType() {}
    @Override public String typeName() { return "date"; }
    @Override public String simpleString() { return "date"; }
}
