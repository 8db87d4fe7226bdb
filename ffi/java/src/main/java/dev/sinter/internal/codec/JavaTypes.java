package dev.sinter.internal.codec;

import dev.sinter.internal.Errors;
import dev.sinter.sql.types.ArrayType;
import dev.sinter.sql.types.DataType;
import dev.sinter.sql.types.DataTypes;
import dev.sinter.sql.types.DecimalType;
import dev.sinter.sql.types.MapType;
import dev.sinter.sql.types.StructType;
import dev.sinter.unsafe.types.CalendarInterval;
import java.lang.invoke.MethodType;
import java.lang.reflect.GenericArrayType;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.lang.reflect.WildcardType;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.sql.Timestamp;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.Period;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;

/** The data types of Java's types. */
public final class JavaTypes {
    private static final Map<Class<?>, DataType> FLAT = Map.ofEntries(
            Map.entry(String.class, DataTypes.StringType),
            Map.entry(Integer.class, DataTypes.IntegerType),
            Map.entry(Long.class, DataTypes.LongType),
            Map.entry(Double.class, DataTypes.DoubleType),
            Map.entry(Float.class, DataTypes.FloatType),
            Map.entry(Short.class, DataTypes.ShortType),
            Map.entry(Byte.class, DataTypes.ByteType),
            Map.entry(Boolean.class, DataTypes.BooleanType),
            Map.entry(byte[].class, DataTypes.BinaryType),
            Map.entry(BigDecimal.class, DecimalType.SYSTEM_DEFAULT()),
            Map.entry(BigInteger.class, new DecimalType(38, 0)),
            Map.entry(java.sql.Date.class, DataTypes.DateType),
            Map.entry(LocalDate.class, DataTypes.DateType),
            Map.entry(Timestamp.class, DataTypes.TimestampType),
            Map.entry(Instant.class, DataTypes.TimestampType),
            Map.entry(LocalDateTime.class, DataTypes.TimestampNTZType),
            Map.entry(java.time.Duration.class, DataTypes.createDayTimeIntervalType()),
            Map.entry(Period.class, DataTypes.createYearMonthIntervalType()),
            Map.entry(CalendarInterval.class, DataTypes.CalendarIntervalType));

    private JavaTypes() {}

    /** Null for a class that is not one of the simple ones. */
    public static DataType flat(Class<?> type) {
        return FLAT.get(type.isPrimitive() ? MethodType.methodType(type).wrap().returnType() : type);
    }

    public static DataType dataType(Type type) { return dataType(type, List.of()); }

    static Class<?> raw(Type type) {
        if (type instanceof ParameterizedType generic) return raw(generic.getRawType());
        if (type instanceof GenericArrayType array)
            return raw(array.getGenericComponentType()).arrayType();
        if (type instanceof WildcardType wildcard) return raw(wildcard.getUpperBounds()[0]);
        if (type instanceof Class<?> raw) return raw;
        throw notFound(type);
    }

    /** The type of a container's elements, keys or values. */
    static Type argument(Type type, int position) {
        if (type instanceof ParameterizedType generic) return generic.getActualTypeArguments()[position];
        if (type instanceof GenericArrayType array) return array.getGenericComponentType();
        if (raw(type).isArray()) return raw(type).getComponentType();
        throw notFound(type);
    }

    private static DataType dataType(Type type, List<Class<?>> enclosing) {
        Class<?> raw = raw(type);
        if (flat(raw) != null) return flat(raw);
        if (raw.isEnum()) return DataTypes.StringType;
        if (raw.isArray() || Collection.class.isAssignableFrom(raw)) {
            return new ArrayType(
                    dataType(argument(type, 0), enclosing),
                    !raw(argument(type, 0)).isPrimitive());
        }
        if (Map.class.isAssignableFrom(raw))
            return new MapType(dataType(argument(type, 0), enclosing), dataType(argument(type, 1), enclosing), true);
        if (raw.isPrimitive() || raw.getName().startsWith("java.")) throw notFound(type);
        if (enclosing.contains(raw))
            throw Errors.raise("CIRCULAR_CLASS_REFERENCE", raw.getName() + " contains itself.");
        List<Class<?>> path = new ArrayList<>(enclosing);
        path.add(raw);
        StructType struct = new StructType();
        for (Bean.Property property : Bean.of(raw).properties()) {
            struct = struct.add(
                    property.name(),
                    dataType(property.type(), path),
                    !raw(property.type()).isPrimitive());
        }
        return struct;
    }

    private static RuntimeException notFound(Type type) {
        return Errors.raise("ENCODER_NOT_FOUND", "No SQL type can hold " + type.getTypeName() + ".");
    }
}
