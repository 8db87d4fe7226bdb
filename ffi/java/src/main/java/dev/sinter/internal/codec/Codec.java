package dev.sinter.internal.codec;

import dev.sinter.Tuple2;
import dev.sinter.Tuple3;
import dev.sinter.Tuple4;
import dev.sinter.Tuple5;
import dev.sinter.internal.Closure;
import dev.sinter.internal.Errors;
import dev.sinter.internal.Serial;
import dev.sinter.sql.Encoder;
import dev.sinter.sql.Row;
import dev.sinter.sql.types.DataType;
import dev.sinter.sql.types.DataTypes;
import dev.sinter.sql.types.StructType;
import java.util.Arrays;
import java.util.Objects;

/** The one implementation of {@link Encoder}. A value of a struct type is a whole row; any other is a row's one column. */
public abstract class Codec<T> implements Encoder<T>, Closure.Shared {
    private final Class<?> valueClass;
    private final DataType type;

    private Codec(Class<?> valueClass, DataType type) {
        this.valueClass = valueClass;
        this.type = type;
    }

    public static <T> Codec<T> of(Encoder<T> encoder) { return (Codec<T>) Objects.requireNonNull(encoder, "encoder"); }

    /** For a simple class, a bean or a record. */
    public static <T> Codec<T> ofClass(Class<T> javaClass, DataType type) {
        return new Codec<>(javaClass, type) {
            @Override public Decoder decoder(DataType actual, String name, boolean modern) {
                return Decoders.typed(javaClass, actual, name);
            }

            @Override RowDecoder structs(StructType actual, boolean modern) {
                return Bean.of(javaClass).decoder(actual);
            }

            @Override RowEncoder structEncoder() { return Bean.of(javaClass).encoder(schema()); }
        };
    }

    public static Codec<Row> rows(StructType schema) {
        return new Codec<>(Row.class, schema) {
            @Override RowDecoder structs(StructType actual, boolean modern) { return Decoders.rows(actual, modern); }
        };
    }

    public static <T> Codec<T> serialized(Class<T> javaClass) {
        return new Codec<>(javaClass, DataTypes.BinaryType) {
            @Override public Decoder decoder(DataType actual, String name, boolean modern) {
                return Decoders.then(
                        Decoders.typed(byte[].class, actual, name),
                        bytes -> Serial.read((byte[]) bytes, javaClass.getClassLoader()));
            }

            @Override public ValueEncoder encoder() {
                ValueEncoder binary = super.encoder();
                return (out, base, at, value) -> binary.write(out, base, at, Serial.write(value));
            }
        };
    }

    public static <T> Codec<T> tuple(Encoder<?>... encoders) {
        Codec<?>[] parts = Arrays.stream(encoders).map(Codec::of).toArray(Codec<?>[]::new);
        StructType schema = new StructType();
        for (Codec<?> part : parts) schema = schema.add("_" + (schema.length() + 1), part.type, true);
        Class<?>[] classes = {Tuple2.class, Tuple3.class, Tuple4.class, Tuple5.class};
        return new Codec<>(classes[parts.length - 2], schema) {
            @Override RowDecoder structs(StructType actual, boolean modern) {
                checkWidth(actual, parts.length);
                RowDecoder[] fields = new RowDecoder[parts.length];
                Arrays.setAll(
                        fields,
                        i -> FieldReader.of(
                                actual,
                                i,
                                parts[i].decoder(
                                        actual.apply(i).dataType(),
                                        actual.apply(i).name(),
                                        modern),
                                true));
                return (bytes, start) -> {
                    Object[] v = Decoders.values(fields, bytes, start);
                    return switch (v.length) {
                        case 2 -> new Tuple2<>(v[0], v[1]);
                        case 3 -> new Tuple3<>(v[0], v[1], v[2]);
                        case 4 -> new Tuple4<>(v[0], v[1], v[2], v[3]);
                        default -> new Tuple5<>(v[0], v[1], v[2], v[3], v[4]);
                    };
                };
            }

            @Override RowEncoder structEncoder() {
                return ValueEncoders.rows(
                        schema(), Arrays.stream(parts).map(Codec::encoder).toList());
            }
        };
    }

    public Class<?> valueClass() { return valueClass; }
    public DataType type() { return type; }
    public boolean isStruct() { return type instanceof StructType; }

    @Override public StructType schema() {
        return type instanceof StructType struct ? struct : new StructType().add("value", type);
    }

    /** Reads a column of the type {@code actual}. Fails at once if that does not fit. */
    public Decoder decoder(DataType actual, String name, boolean modern) {
        if (actual instanceof StructType struct) return structs(struct, modern).nested();
        throw Decoders.cannotRead(name, actual, type);
    }

    public RowDecoder rowDecoder(StructType actual, boolean modern) {
        if (isStruct()) return structs(actual, modern);
        checkWidth(actual, 1);
        return FieldReader.of(
                actual, 0, decoder(actual.apply(0).dataType(), actual.apply(0).name(), modern), true);
    }

    public ValueEncoder encoder() { return isStruct() ? structEncoder().nested() : ValueEncoders.of(type); }

    public RowEncoder rowEncoder() {
        if (!isStruct()) return ValueEncoders.single(schema(), encoder());
        RowEncoder encoder = structEncoder();
        return (out, value) -> encoder.write(out, requireRow(value));
    }

    public static Object requireRow(Object value) {
        if (value == null) throw Errors.raise("NOT_NULL_ASSERT_VIOLATION", "A whole row cannot be null.");
        return value;
    }

    RowDecoder structs(StructType actual, boolean modern) { throw Decoders.cannotRead("value", actual, type); }
    RowEncoder structEncoder() { return ValueEncoders.rows(schema()); }

    private static void checkWidth(StructType actual, int wanted) {
        if (actual.length() != wanted) {
            throw Errors.raise(
                    "UNSUPPORTED_DESERIALIZER.FIELD_NUMBER_MISMATCH",
                    "The encoder takes " + wanted + " columns, but there are " + actual.toDDL() + ".");
        }
    }
}
