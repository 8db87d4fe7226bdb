package dev.sinter.internal.codec;

import dev.sinter.internal.Errors;
import dev.sinter.internal.RowText;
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
import dev.sinter.sql.types.IntegralType;
import dev.sinter.sql.types.LongType;
import dev.sinter.sql.types.MapType;
import dev.sinter.sql.types.NullType;
import dev.sinter.sql.types.ShortType;
import dev.sinter.sql.types.StringType;
import dev.sinter.sql.types.StructType;
import dev.sinter.sql.types.TimestampNTZType;
import dev.sinter.sql.types.TimestampType;
import dev.sinter.sql.types.YearMonthIntervalType;
import dev.sinter.unsafe.types.CalendarInterval;
import java.lang.reflect.Type;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.nio.charset.StandardCharsets;
import java.sql.Timestamp;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.Period;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/** From a column's bytes to Java values. */
public final class Decoders {
    private static final List<String> WIDENING = List.of("byte", "short", "integer", "long", "float", "double");

    private Decoders() {}

    /** Gives the values that a {@link Row} holds. With {@code modern}, dates and instants are of {@code java.time}. */
    public static Decoder generic(DataType type, boolean modern) {
        if (type instanceof StringType)
            return (b, base, at) ->
                    new String(b, Bytes.start(b, base, at), Bytes.getInt(b, at), StandardCharsets.UTF_8);
        if (type instanceof IntegerType) return (b, base, at) -> Bytes.getInt(b, at);
        if (type instanceof LongType) return (b, base, at) -> Bytes.getLong(b, at);
        if (type instanceof DoubleType) return (b, base, at) -> Double.longBitsToDouble(Bytes.getLong(b, at));
        if (type instanceof FloatType) return (b, base, at) -> Float.intBitsToFloat(Bytes.getInt(b, at));
        if (type instanceof BooleanType) return (b, base, at) -> b[at] != 0;
        if (type instanceof ByteType) return (b, base, at) -> b[at];
        if (type instanceof ShortType) return (b, base, at) -> (short) (b[at] & 0xff | b[at + 1] << 8);
        if (type instanceof BinaryType) return Bytes::pointedTo;
        if (type instanceof DecimalType decimal) {
            int scale = decimal.scale();
            if (decimal.precision() <= 18) return (b, base, at) -> BigDecimal.valueOf(Bytes.getLong(b, at), scale);
            return (b, base, at) ->
                    new BigDecimal(new BigInteger(b, Bytes.start(b, base, at), Bytes.getInt(b, at)), scale);
        }
        if (type instanceof DateType) {
            if (modern) return (b, base, at) -> LocalDate.ofEpochDay(Bytes.getInt(b, at));
            return (b, base, at) -> java.sql.Date.valueOf(LocalDate.ofEpochDay(Bytes.getInt(b, at)));
        }
        if (type instanceof TimestampType) {
            if (modern) return (b, base, at) -> Times.instant(Bytes.getLong(b, at));
            return (b, base, at) -> Times.timestamp(Bytes.getLong(b, at));
        }
        if (type instanceof TimestampNTZType)
            return (b, base, at) -> LocalDateTime.ofInstant(Times.instant(Bytes.getLong(b, at)), ZoneOffset.UTC);
        if (type instanceof YearMonthIntervalType)
            return (b, base, at) -> Period.ofMonths(Bytes.getInt(b, at)).normalized();
        if (type instanceof DayTimeIntervalType)
            return (b, base, at) -> java.time.Duration.of(Bytes.getLong(b, at), java.time.temporal.ChronoUnit.MICROS);
        if (type instanceof CalendarIntervalType) {
            return (b, base, at) -> {
                int start = Bytes.start(b, base, at);
                return new CalendarInterval(
                        Bytes.getInt(b, start), Bytes.getInt(b, start + 4), Bytes.getLong(b, start + 8));
            };
        }
        if (type instanceof StructType struct) return rows(struct, modern).nested();
        if (type instanceof ArrayType array)
            return array(array, generic(array.elementType(), modern), RowText.Elements::new);
        if (type instanceof MapType map)
            return map(map, generic(map.keyType(), modern), generic(map.valueType(), modern), RowText.Entries::new);
        return (b, base, at) -> null;
    }

    public static RowDecoder rows(StructType schema, boolean modern) {
        FieldReader[] fields = new FieldReader[schema.length()];
        for (int i = 0; i < fields.length; i++)
            fields[i] = FieldReader.of(schema, i, generic(schema.apply(i).dataType(), modern), true);
        return new StoredRows(schema, fields);
    }

    public static Object[] values(RowDecoder[] fields, byte[] bytes, int start) {
        Object[] values = new Object[fields.length];
        for (int i = 0; i < values.length; i++) values[i] = fields[i].read(bytes, start);
        return values;
    }

    /** Gives values of a Java type, from a column that holds them without loss. */
    static Decoder typed(Type target, DataType actual, String name) {
        Class<?> raw = JavaTypes.raw(target);
        DataType wanted = JavaTypes.dataType(target);
        if (actual instanceof NullType) return generic(actual, false);
        if (wanted instanceof StructType && actual instanceof StructType struct)
            return Bean.of(raw).decoder(struct).nested();
        if (wanted instanceof ArrayType && actual instanceof ArrayType array) {
            return array(
                    array,
                    typed(JavaTypes.argument(target, 0), array.elementType(), name),
                    values -> collection(raw, values));
        }
        if (wanted instanceof MapType && actual instanceof MapType map) {
            Decoder keys = typed(JavaTypes.argument(target, 0), map.keyType(), name);
            return map(
                    map,
                    keys,
                    typed(JavaTypes.argument(target, 1), map.valueType(), name),
                    () -> container(raw, new HashMap<>()));
        }
        if (raw == Timestamp.class && actual instanceof DateType)
            return then(generic(actual, true), day -> Timestamp.valueOf(((LocalDate) day).atStartOfDay()));
        if (raw == Timestamp.class && actual instanceof TimestampNTZType)
            return then(generic(actual, true), time -> Timestamp.valueOf((LocalDateTime) time));
        Decoder decoder =
                widened(generic(actual, raw == LocalDate.class || raw == Instant.class), actual, wanted, name);
        if (raw == BigInteger.class) return then(decoder, number -> ((BigDecimal) number).toBigInteger());
        if (!raw.isEnum()) return decoder;
        Map<String, Object> constants = new HashMap<>();
        for (Object constant : raw.getEnumConstants()) constants.put(((Enum<?>) constant).name(), constant);
        return then(
                decoder,
                text -> constants.computeIfAbsent((String) text, unknown -> {
                    throw new IllegalArgumentException("No enum constant " + raw.getCanonicalName() + "." + unknown);
                }));
    }

    static RuntimeException cannotRead(String name, DataType actual, DataType wanted) {
        return Errors.raise(
                "CANNOT_UP_CAST_DATATYPE",
                "`" + name + "` is " + actual.sql() + ", which cannot be read as " + wanted.sql()
                        + " without loss. Cast it, or choose a wider Java type.");
    }

    private static Decoder widened(Decoder decoder, DataType actual, DataType wanted, String name) {
        if (wanted instanceof DecimalType decimal
                && (actual instanceof DecimalType || actual instanceof IntegralType)) {
            return then(decoder, value -> {
                BigDecimal number =
                        value instanceof BigDecimal exact ? exact : BigDecimal.valueOf(((Number) value).longValue());
                return number.setScale(decimal.scale(), RoundingMode.HALF_UP);
            });
        }
        if (wanted.getClass().isInstance(actual)) return decoder;
        if (wanted instanceof StringType
                && !(actual instanceof StructType || actual instanceof ArrayType || actual instanceof MapType)) {
            return then(
                    decoder,
                    value -> value instanceof byte[] bytes
                            ? new String(bytes, StandardCharsets.UTF_8)
                            : value instanceof Timestamp ? RowText.toJson(value) : value.toString());
        }
        int from = WIDENING.indexOf(actual.typeName());
        if (from < 0 || WIDENING.indexOf(wanted.typeName()) < from) throw cannotRead(name, actual, wanted);
        return then(
                decoder,
                switch (wanted.typeName()) {
                    case "short" -> value -> ((Number) value).shortValue();
                    case "integer" -> value -> ((Number) value).intValue();
                    case "long" -> value -> ((Number) value).longValue();
                    case "float" -> value -> ((Number) value).floatValue();
                    default -> value -> ((Number) value).doubleValue();
                });
    }

    static Decoder then(Decoder decoder, UnaryOperator<Object> convert) {
        return (b, base, at) -> convert.apply(decoder.read(b, base, at));
    }

    /** Reads a field that is an array of rows, as a list or as null. */
    public static RowDecoder group(
            StructType row, int index, java.util.function.Function<StructType, RowDecoder> members) {
        ArrayType type = (ArrayType) row.apply(index).dataType();
        return FieldReader.of(
                row,
                index,
                array(type, members.apply((StructType) type.elementType()).nested(), Arrays::asList),
                true);
    }

    private static Decoder array(ArrayType type, Decoder element, java.util.function.Function<Object[], Object> wrap) {
        int width = Bytes.width(type.elementType());
        return (b, base, at) -> wrap.apply(elements(b, Bytes.start(b, base, at), width, element));
    }

    private static Decoder map(MapType type, Decoder key, Decoder value, Supplier<Map<Object, Object>> empty) {
        int keyWidth = Bytes.width(type.keyType()), valueWidth = Bytes.width(type.valueType());
        return (b, base, at) -> {
            int start = Bytes.start(b, base, at);
            Object[] keys = elements(b, start + 8, keyWidth, key),
                    values = elements(b, start + 8 + Bytes.getInt(b, start), valueWidth, value);
            Map<Object, Object> map = empty.get();
            for (int i = 0; i < keys.length; i++) map.put(keys[i], values[i]);
            return map;
        };
    }

    private static Object[] elements(byte[] bytes, int start, int width, Decoder element) {
        Object[] values = new Object[Bytes.getInt(bytes, start)];
        int slots = start + 8 + Bytes.bitmapSize(values.length);
        for (int i = 0; i < values.length; i++) {
            if (!Bytes.isSet(bytes, start + 8, i)) values[i] = element.read(bytes, start, slots + i * width);
        }
        return values;
    }

    private static Object collection(Class<?> raw, Object[] values) {
        if (!raw.isArray()) {
            Collection<Object> items =
                    container(raw, Set.class.isAssignableFrom(raw) ? new HashSet<>() : new ArrayList<>(values.length));
            Collections.addAll(items, values);
            return items;
        }
        Object array = java.lang.reflect.Array.newInstance(raw.getComponentType(), values.length);
        for (int i = 0; i < values.length; i++) {
            if (values[i] == null && raw.getComponentType().isPrimitive()) {
                throw Errors.raise(
                        "NOT_NULL_ASSERT_VIOLATION", "An array has NULL, which " + raw.getTypeName() + " cannot hold.");
            }
            java.lang.reflect.Array.set(array, i, values[i]);
        }
        return array;
    }

    @SuppressWarnings("unchecked")
    private static <C> C container(Class<?> raw, C usual) {
        try {
            return raw.isInstance(usual) ? usual : (C) raw.getConstructor().newInstance();
        } catch (ReflectiveOperationException e) {
            throw Errors.unsupported("a property of the type " + raw.getName() + ", which has no public constructor");
        }
    }
}
