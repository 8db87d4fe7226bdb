package dev.sinter.sql.types;

/** Months, days and microseconds. */
public final class CalendarIntervalType extends DataType {
    static final CalendarIntervalType INSTANCE = new CalendarIntervalType();

    private CalendarIntervalType() {}
    @Override public String typeName() { return "interval"; }
    @Override public String simpleString() { return "interval"; }
}
