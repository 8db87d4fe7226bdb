package dev.sinter.internal.codec;

import dev.sinter.internal.Errors;
import dev.sinter.sql.types.CalendarIntervalType;
import dev.sinter.sql.types.DecimalType;
import dev.sinter.sql.types.StructField;
import dev.sinter.sql.types.StructType;

/** Writes one field of a row whose slots have been reserved. */
record FieldWriter(StructField field, int index, int offset, ValueEncoder encoder, boolean isWide) {
    static FieldWriter of(StructType row, int index, ValueEncoder encoder) {
        boolean isWide = row.apply(index).dataType() instanceof DecimalType decimal && decimal.precision() > 18
                || row.apply(index).dataType() instanceof CalendarIntervalType;
        return new FieldWriter(row.apply(index), index, Bytes.bitmapSize(row.length()) + 8 * index, encoder, isWide);
    }

    static int slotsSize(StructType row) { return Bytes.bitmapSize(row.length()) + 8 * row.length(); }

    void write(Output out, int start, Object value) {
        if (value == null) {
            writeNull(out, start);
            return;
        }
        try {
            encoder.write(out, start, start + offset, value);
        } catch (ClassCastException e) {
            throw mismatch(value);
        }
        if (isWide) out.reserve(16 - Bytes.padded(Bytes.getInt(out.bytes, start + offset)));
    }

    private void writeNull(Output out, int start) {
        if (!field.nullable())
            throw Errors.raise(
                    "NOT_NULL_ASSERT_VIOLATION", "`" + field.name() + "` is null, which its schema rules out.");
        out.setNull(start, index);
        if (isWide) out.point(start, start + offset, out.reserve(16), field.dataType() instanceof DecimalType ? 0 : 16);
    }

    private RuntimeException mismatch(Object value) {
        return Errors.raise(
                "INVALID_EXTERNAL_TYPE",
                "`" + field.name() + "` is of the type " + field.dataType().sql() + ", which this "
                        + value.getClass().getTypeName() + " does not fit.");
    }
}
