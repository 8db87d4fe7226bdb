package dev.sinter.internal.codec;

import dev.sinter.Product;
import dev.sinter.internal.Errors;
import dev.sinter.sql.Row;
import dev.sinter.sql.types.ArrayType;
import dev.sinter.sql.types.BinaryType;
import dev.sinter.sql.types.BooleanType;
import dev.sinter.sql.types.ByteType;
import dev.sinter.sql.types.CalendarIntervalType;
import dev.sinter.sql.types.DataType;
import dev.sinter.sql.types.DateType;
import dev.sinter.sql.types.DayTimeIntervalType;
import dev.sinter.sql.types.DecimalType;
import dev.sinter.sql.types.DoubleType;
import dev.sinter.sql.types.FloatType;
import dev.sinter.sql.types.IntegerType;
import dev.sinter.sql.types.LongType;
import dev.sinter.sql.types.MapType;
import dev.sinter.sql.types.ShortType;
import dev.sinter.sql.types.StringType;
import dev.sinter.sql.types.StructType;
import dev.sinter.sql.types.TimestampNTZType;
import dev.sinter.sql.types.TimestampType;
import dev.sinter.sql.types.YearMonthIntervalType;
import dev.sinter.unsafe.types.CalendarInterval;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.time.LocalDateTime;
import java.time.Period;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** From Java values to a column's bytes, in the engine's canonical form. A value of the wrong class fails its cast. */
public final class ValueEncoders {
    private ValueEncoders() {}

    public static ValueEncoder of(DataType type) {
        if (type instanceof StringType) {
            return (out, base, at, value) -> {
                byte[] text = (value instanceof Enum<?> constant ? constant.name() : (String) value)
                        .getBytes(StandardCharsets.UTF_8);
                out.append(base, at, text, text.length);
            };
        }
        if (type instanceof IntegerType) return (out, base, at, value) -> Bytes.putInt(out.bytes, at, (Integer) value);
        if (type instanceof LongType) return (out, base, at, value) -> Bytes.putLong(out.bytes, at, (Long) value);
        if (type instanceof DoubleType)
            return (out, base, at, value) -> Bytes.putLong(out.bytes, at, Double.doubleToLongBits((Double) value));
        if (type instanceof FloatType)
            return (out, base, at, value) -> Bytes.putInt(out.bytes, at, Float.floatToIntBits((Float) value));
        if (type instanceof BooleanType)
            return (out, base, at, value) -> out.bytes[at] = (byte) ((Boolean) value ? 1 : 0);
        if (type instanceof ByteType) return (out, base, at, value) -> out.bytes[at] = (Byte) value;
        if (type instanceof ShortType) {
            return (out, base, at, value) -> {
                out.bytes[at] = ((Short) value).byteValue();
                out.bytes[at + 1] = (byte) ((Short) value >> 8);
            };
        }
        if (type instanceof BinaryType)
            return (out, base, at, value) -> out.append(base, at, (byte[]) value, ((byte[]) value).length);
        if (type instanceof DecimalType decimal) return decimal(decimal);
        if (type instanceof DateType) return (out, base, at, value) -> Bytes.putInt(out.bytes, at, Times.days(value));
        if (type instanceof TimestampType)
            return (out, base, at, value) -> Bytes.putLong(out.bytes, at, Times.micros(value));
        if (type instanceof TimestampNTZType) {
            return (out, base, at, value) ->
                    Bytes.putLong(out.bytes, at, Times.micros(((LocalDateTime) value).toInstant(ZoneOffset.UTC)));
        }
        if (type instanceof YearMonthIntervalType) {
            return (out, base, at, value) ->
                    Bytes.putInt(out.bytes, at, Math.toIntExact(((Period) value).toTotalMonths()));
        }
        if (type instanceof DayTimeIntervalType) {
            return (out, base, at, value) -> {
                java.time.Duration duration = (java.time.Duration) value;
                Bytes.putLong(out.bytes, at, Times.micros(duration.getSeconds(), duration.getNano()));
            };
        }
        if (type instanceof CalendarIntervalType) {
            return (out, base, at, value) -> {
                CalendarInterval interval = (CalendarInterval) value;
                ByteBuffer bytes = ByteBuffer.allocate(16).order(ByteOrder.LITTLE_ENDIAN);
                out.append(
                        base,
                        at,
                        bytes.putInt(interval.months)
                                .putInt(interval.days)
                                .putLong(interval.microseconds)
                                .array(),
                        16);
            };
        }
        if (type instanceof StructType struct) return rows(struct).nested();
        if (type instanceof ArrayType array)
            return elements(array.elementType(), of(array.elementType()), array.containsNull())
                    .nested();
        if (type instanceof MapType map) return map(map);
        return (out, base, at, value) -> Void.class.cast(value);
    }

    public static RowEncoder rows(StructType schema) {
        return rows(
                schema,
                Arrays.stream(schema.fields())
                        .map(field -> of(field.dataType()))
                        .toList());
    }

    /** Takes rows, tuples, beans and records. */
    static RowEncoder rows(StructType schema, List<ValueEncoder> encoders) {
        FieldWriter[] fields = new FieldWriter[schema.length()];
        for (int i = 0; i < fields.length; i++) fields[i] = FieldWriter.of(schema, i, encoders.get(i));
        int size = FieldWriter.slotsSize(schema);
        Map<Class<?>, RowEncoder> beans = new ConcurrentHashMap<>();
        return (out, value) -> {
            if (value instanceof Row row) {
                int start = out.reserve(size);
                checkLength(schema, row.length());
                for (int i = 0; i < fields.length; i++) fields[i].write(out, start, row.get(i));
            } else if (value instanceof Product tuple) {
                int start = out.reserve(size);
                checkLength(schema, tuple.productArity());
                for (int i = 0; i < fields.length; i++) fields[i].write(out, start, tuple.productElement(i));
            } else {
                beans.computeIfAbsent(value.getClass(), type -> Bean.of(type).encoder(schema))
                        .write(out, value);
            }
        };
    }

    /** Writes a value as the only field of a row. */
    public static RowEncoder single(StructType schema, ValueEncoder encoder) {
        FieldWriter field = FieldWriter.of(schema, 0, encoder);
        return (out, value) -> field.write(out, out.reserve(16), value);
    }

    /** Writes an array of rows. {@code row} is given nulls too, since a row may hold one as its only field. */
    public static ValueEncoder arrayWithoutNulls(ValueEncoder row) {
        return (out, base, at, value) -> {
            Object[] items = toArray(value);
            int slots = 8 + Bytes.bitmapSize(items.length), start = out.reserve(slots + 8 * items.length);
            Bytes.putLong(out.bytes, start, items.length);
            for (int i = 0; i < items.length; i++) row.write(out, start, start + slots + 8 * i, items[i]);
            out.point(base, at, start, out.end - start);
        };
    }

    /** The elements of a collection or of any array. */
    public static Object[] toArray(Object value) {
        if (value instanceof Object[] items) return items;
        if (!value.getClass().isArray()) return ((Collection<?>) value).toArray();
        Object[] items = new Object[java.lang.reflect.Array.getLength(value)];
        Arrays.setAll(items, i -> java.lang.reflect.Array.get(value, i));
        return items;
    }

    private static void checkLength(StructType schema, int length) {
        if (length != schema.length()) {
            throw Errors.raise(
                    "EXPRESSION_ENCODING_FAILED",
                    "A row has " + length + " values, but its schema is " + schema.toDDL() + ".");
        }
    }

    private static ValueEncoder decimal(DecimalType type) {
        return (out, base, at, value) -> {
            BigDecimal exact = value instanceof BigInteger whole ? new BigDecimal(whole) : (BigDecimal) value;
            BigDecimal number = exact.setScale(type.scale(), RoundingMode.HALF_UP);
            if (number.precision() > type.precision()) {
                throw Errors.raise(
                        "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION", exact + " does not fit " + type.sql() + ".");
            }
            if (type.precision() <= 18) {
                Bytes.putLong(out.bytes, at, number.unscaledValue().longValue());
            } else {
                byte[] digits = number.unscaledValue().toByteArray();
                out.append(base, at, digits, digits.length);
            }
        };
    }

    private static RowEncoder elements(DataType type, ValueEncoder element, boolean allowsNull) {
        int width = Bytes.width(type);
        return (out, value) -> {
            Object[] items = toArray(value);
            int slots = 8 + Bytes.bitmapSize(items.length),
                    start = out.reserve(slots + Bytes.padded(width * items.length));
            Bytes.putLong(out.bytes, start, items.length);
            for (int i = 0; i < items.length; i++) {
                if (items[i] != null) element.write(out, start, start + slots + i * width, items[i]);
                else if (allowsNull) out.setNull(start + 8, i);
                else
                    throw Errors.raise(
                            "NOT_NULL_ASSERT_VIOLATION", "An array or a map has a null, which its type rules out.");
            }
        };
    }

    private static ValueEncoder map(MapType type) {
        RowEncoder keys = elements(type.keyType(), of(type.keyType()), false);
        RowEncoder values = elements(type.valueType(), of(type.valueType()), type.valueContainsNull());
        RowEncoder both = (out, value) -> {
            int start = out.reserve(8);
            keys.write(out, ((Map<?, ?>) value).keySet());
            Bytes.putLong(out.bytes, start, out.end - start - 8);
            values.write(out, ((Map<?, ?>) value).values());
        };
        return both.nested();
    }
}
