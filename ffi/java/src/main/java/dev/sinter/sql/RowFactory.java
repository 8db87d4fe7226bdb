package dev.sinter.sql;

import dev.sinter.sql.catalyst.expressions.GenericRow;

/** Makes rows. */
public final class RowFactory {
    private RowFactory() {}
    public static Row create(Object... values) { return new GenericRow(values); }
}
