package dev.sinter.internal.codec;

import dev.sinter.sql.catalyst.expressions.GenericRowWithSchema;
import dev.sinter.sql.types.ArrayType;
import dev.sinter.sql.types.BinaryType;
import dev.sinter.sql.types.DataType;
import dev.sinter.sql.types.MapType;
import dev.sinter.sql.types.StructField;
import dev.sinter.sql.types.StructType;

/** Reads {@code Row}s whole, or else leaves their values in their block until they are asked for. */
public record StoredRows(StructType schema, FieldReader[] fields) implements RowDecoder {
    @Override public Object read(byte[] bytes, int start) {
        return new GenericRowWithSchema(Decoders.values(fields, bytes, start), schema);
    }

    @Override public RowDecoder keepingBlocks() {
        for (StructField field : schema.fields()) if (isCostly(field.dataType())) return this;
        return (bytes, start) -> new Stored(this, bytes, start);
    }

    private static boolean isCostly(DataType type) {
        return type instanceof ArrayType
                || type instanceof MapType
                || type instanceof StructType
                || type instanceof BinaryType;
    }

    private static final class Stored extends GenericRowWithSchema {
        private final transient StoredRows layout;
        private final byte[] bytes;
        private final int start;

        Stored(StoredRows layout, byte[] bytes, int start) {
            super(null, layout.schema);
            this.layout = layout;
            this.bytes = bytes;
            this.start = start;
        }

        @Override public Object[] values() { return Decoders.values(layout.fields, bytes, start); }
        @Override public int length() { return layout.fields.length; }
        @Override public Object get(int i) { return layout.fields[i].read(bytes, start); }
        private Object writeReplace() { return layout.read(bytes, start); }
    }
}
