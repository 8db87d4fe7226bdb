package dev.sinter.sql.types;

/** A number of months. Its fields are 0 for years and 1 for months. */
public final class YearMonthIntervalType extends DataType {
    private static final String[] FIELDS = {"year", "month"};
    private final byte start, end;

    public YearMonthIntervalType(byte startField, byte endField) {
        start = startField;
        end = endField;
    }

    public byte startField() { return start; }
    public byte endField() { return end; }

    @Override public String typeName() {
        return "interval " + FIELDS[start] + (start == end ? "" : " to " + FIELDS[end]);
    }

    @Override public String toString() { return "YearMonthIntervalType(" + start + "," + end + ")"; }
}
