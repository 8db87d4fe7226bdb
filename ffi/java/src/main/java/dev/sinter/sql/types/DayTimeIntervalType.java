package dev.sinter.sql.types;

/** A number of microseconds. Its fields run from 0 for days to 3 for seconds. */
public final class DayTimeIntervalType extends DataType {
    private static final String[] FIELDS = {"day", "hour", "minute", "second"};
    private final byte start, end;

    public DayTimeIntervalType(byte startField, byte endField) {
        start = startField;
        end = endField;
    }

    public byte startField() { return start; }
    public byte endField() { return end; }

    @Override public String typeName() {
        return "interval " + FIELDS[start] + (start == end ? "" : " to " + FIELDS[end]);
    }

    @Override public String toString() { return "DayTimeIntervalType(" + start + "," + end + ")"; }
}
