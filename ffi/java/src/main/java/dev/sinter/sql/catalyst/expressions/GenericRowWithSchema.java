package dev.sinter.sql.catalyst.expressions;

import dev.sinter.sql.types.StructType;

/** A row whose values have names. */
public class GenericRowWithSchema extends GenericRow {
    private final StructType schema;

    public GenericRowWithSchema(Object[] values, StructType schema) {
        super(values);
        this.schema = schema;
    }

    @Override public StructType schema() { return schema; }
}
