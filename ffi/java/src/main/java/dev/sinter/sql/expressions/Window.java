package dev.sinter.sql.expressions;

import dev.sinter.sql.Column;

/** Starts a {@link WindowSpec}. */
public final class Window {
    private static final WindowSpec ALL = new WindowSpec(new Column[0], new Column[0], null);

    private Window() {}
    public static long unboundedPreceding() { return Long.MIN_VALUE; }
    public static long unboundedFollowing() { return Long.MAX_VALUE; }
    public static long currentRow() { return 0; }

    public static WindowSpec partitionBy(String colName, String... colNames) {
        return ALL.partitionBy(colName, colNames);
    }

    public static WindowSpec partitionBy(Column... cols) { return ALL.partitionBy(cols); }
    public static WindowSpec orderBy(String colName, String... colNames) { return ALL.orderBy(colName, colNames); }
    public static WindowSpec orderBy(Column... cols) { return ALL.orderBy(cols); }
    public static WindowSpec rowsBetween(long start, long end) { return ALL.rowsBetween(start, end); }
    public static WindowSpec rangeBetween(long start, long end) { return ALL.rangeBetween(start, end); }
}
