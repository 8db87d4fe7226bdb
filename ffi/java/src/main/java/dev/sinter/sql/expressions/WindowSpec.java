package dev.sinter.sql.expressions;

import dev.sinter.internal.Expressions;
import dev.sinter.sql.Column;
import java.util.List;

/** The rows that a window function sees. */
public final class WindowSpec {
    private final Column[] partition, order;
    private final List<Object> frame;

    WindowSpec(Column[] partition, Column[] order, List<Object> frame) {
        this.partition = partition.clone();
        this.order = order.clone();
        this.frame = frame;
    }

    public WindowSpec partitionBy(String colName, String... colNames) {
        return partitionBy(Expressions.named(colName, colNames));
    }

    public WindowSpec partitionBy(Column... cols) { return new WindowSpec(cols, order, frame); }

    public WindowSpec orderBy(String colName, String... colNames) {
        return orderBy(Expressions.named(colName, colNames));
    }

    public WindowSpec orderBy(Column... cols) { return new WindowSpec(partition, cols, frame); }

    public WindowSpec rowsBetween(long start, long end) {
        return new WindowSpec(partition, order, List.of(true, start, end));
    }

    public WindowSpec rangeBetween(long start, long end) {
        return new WindowSpec(partition, order, List.of(false, start, end));
    }

    /** The same as {@link Column#over(WindowSpec)}. */
    public Column applyTo(Column function) {
        return Expressions.node("over", function, partition, Expressions.sortKeys(order), frame);
    }
}
