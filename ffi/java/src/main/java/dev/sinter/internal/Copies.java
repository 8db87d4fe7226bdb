package dev.sinter.internal;

import dev.sinter.Tuple2;
import dev.sinter.sql.Row;
import dev.sinter.sql.types.StructType;
import dev.sinter.util.AccumulatorV2;
import java.io.NotSerializableException;
import java.io.Serializable;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.regex.Pattern;

/** Copies of users' objects, so that a function which changes its argument changes nothing that is kept. */
public final class Copies {
    private static final Object UNKNOWN = new Object();
    private static final int DEEPEST = 8;
    private static final Set<Class<?>> VALUES = Set.of(
            String.class,
            Integer.class,
            Long.class,
            Double.class,
            Float.class,
            Short.class,
            Byte.class,
            Boolean.class,
            Character.class,
            BigDecimal.class,
            BigInteger.class,
            UUID.class,
            LocalDate.class,
            LocalDateTime.class,
            Instant.class,
            Pattern.class,
            Class.class,
            StructType.class);
    /** The fields of a serializable class that has only final ones, or else null. */
    private static final ClassValue<Field[]> FINAL_FIELDS = new ClassValue<>() {
        @Override protected Field[] computeValue(Class<?> type) {
            if (type.isArray() || !Serializable.class.isAssignableFrom(type)) return null;
            List<Field> fields = new ArrayList<>();
            for (Class<?> level = type; level != null; level = level.getSuperclass()) {
                for (Field field : level.getDeclaredFields()) {
                    if (Modifier.isStatic(field.getModifiers())) continue;
                    if (!Modifier.isFinal(field.getModifiers()) || !field.trySetAccessible()) return null;
                    if (!field.getType().isPrimitive() && field.getType() != String.class) fields.add(field);
                }
            }
            return fields.toArray(new Field[0]);
        }
    };

    private Copies() {}
    static boolean isConstant(Object value) { return isConstant(value, DEEPEST); }

    @SuppressWarnings("unchecked")
    public static <T> T of(T value) { return (T) ofAll(new Object[] {value})[0]; }

    /** Gives the same array if none of its items can change, or if they cannot be copied. */
    public static Object[] ofAll(Object[] items) {
        Object[] copies = items;
        for (int i = 0; i < items.length; i++) {
            if (isCommonValue(items[i])) continue;
            Object copy = quickly(items[i], DEEPEST);
            if (copy == UNKNOWN) return slowly(items);
            if (copy == items[i]) continue;
            if (copies == items) copies = items.clone();
            copies[i] = copy;
        }
        return copies;
    }

    private static Object[] slowly(Object[] items) {
        try {
            return (Object[]) Serial.copy(items, shared -> shared);
        } catch (Exception e) {
            if (e instanceof NotSerializableException) return items;
            throw e;
        }
    }

    private static boolean isCommonValue(Object value) {
        return value instanceof String
                || value instanceof Long
                || value instanceof Integer
                || value instanceof Double
                || value == null;
    }

    private static Object quickly(Object value, int depth) {
        if (isCommonValue(value)) return value;
        if (depth == 0) return UNKNOWN;
        if (value instanceof Tuple2<?, ?> pair) {
            Object first = quickly(pair._1, depth - 1), second = quickly(pair._2, depth - 1);
            if (first == UNKNOWN || second == UNKNOWN) return UNKNOWN;
            return first == pair._1 && second == pair._2 ? pair : new Tuple2<>(first, second);
        }
        if (value instanceof double[] numbers) return numbers.clone();
        if (value instanceof long[] numbers) return numbers.clone();
        if (value instanceof int[] numbers) return numbers.clone();
        if (value instanceof byte[] bytes) return bytes.clone();
        if (value instanceof String[] texts) return texts.clone();
        if (value.getClass() == ArrayList.class) {
            List<Object> copies = new ArrayList<>((List<?>) value);
            copies.replaceAll(item -> quickly(item, depth - 1));
            return copies.contains(UNKNOWN) ? UNKNOWN : copies;
        }
        return value instanceof Row || isConstant(value, depth) ? value : UNKNOWN;
    }

    private static boolean isConstant(Object value, int depth) {
        if (value == null
                || value instanceof Enum
                || value instanceof Closure.Shared
                || VALUES.contains(value.getClass())) return true;
        Field[] fields = depth == 0 || value instanceof AccumulatorV2 ? null : FINAL_FIELDS.get(value.getClass());
        if (fields == null) return false;
        try {
            for (Field field : fields) {
                if (!isConstant(field.get(value), depth - 1)) return false;
            }
        } catch (IllegalAccessException e) {
            return false;
        }
        return true;
    }
}
