package dev.sinter.internal.codec;

import dev.sinter.internal.Errors;
import dev.sinter.sql.types.StructType;

/** Reads one field of a row. As a record, it is a constant to the JIT where a method handle is bound to it. */
public record FieldReader(String name, int index, int offset, Decoder decoder, boolean allowsNull)
        implements RowDecoder {
    public static FieldReader of(StructType row, int index, Decoder decoder, boolean allowsNull) {
        return new FieldReader(
                row.apply(index).name(), index, Bytes.bitmapSize(row.length()) + 8 * index, decoder, allowsNull);
    }

    @Override public Object read(byte[] bytes, int start) {
        if (!Bytes.isSet(bytes, start, index)) return decoder.read(bytes, start, start + offset);
        if (allowsNull) return null;
        throw Errors.raise("NOT_NULL_ASSERT_VIOLATION", "`" + name + "` is NULL, which its Java type cannot hold.");
    }
}
