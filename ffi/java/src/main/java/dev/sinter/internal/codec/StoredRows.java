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

    /** A {@code byte[]} could be changed, so it must be the same one each time. */
    @Override public RowDecoder keepingBlocks() {
        for (StructField field : schema.fields()) if (field.dataType() instanceof BinaryType) return this;
        Nested[] latest = new Nested[fields.length];
        for (int i = 0; i < latest.length; i++) {
            DataType type = schema.apply(i).dataType();
            if (type instanceof ArrayType || type instanceof MapType || type instanceof StructType)
                latest[i] = new Nested(null, null);
        }
        Shared shared = new Shared(this, latest);
        return (bytes, start) -> new Stored(shared, bytes, start);
    }

    private record Nested(Stored row, Object value) {}

    /** A nested column remembers its last value, so a loop over {@code row.getList(0).get(i)} decodes it once. */
    private record Shared(StoredRows layout, Nested[] latest) {}

    private static final class Stored extends GenericRowWithSchema {
        private final transient Shared shared;
        private final byte[] bytes;
        private final int start;

        Stored(Shared shared, byte[] bytes, int start) {
            super(null, shared.layout.schema);
            this.shared = shared;
            this.bytes = bytes;
            this.start = start;
        }

        @Override public Object[] values() { return Decoders.values(shared.layout.fields, bytes, start); }
        @Override public int length() { return shared.latest.length; }

        @Override public Object get(int i) {
            Nested latest = shared.latest[i];
            if (latest != null && latest.row == this) return latest.value;
            Object value = shared.layout.fields[i].read(bytes, start);
            if (latest != null) shared.latest[i] = new Nested(this, value);
            return value;
        }

        private Object writeReplace() { return shared.layout.read(bytes, start); }
    }
}
