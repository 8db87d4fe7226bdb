package dev.sinter.sql;

import dev.sinter.internal.Errors;
import dev.sinter.internal.Json;
import dev.sinter.internal.RowText;
import dev.sinter.sql.types.StructType;
import java.io.Serializable;
import java.math.BigDecimal;
import java.sql.Timestamp;
import java.time.Instant;
import java.time.LocalDate;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.IntStream;

/** One row's values. Arrays are {@link List}s, maps are {@link Map}s and structs are rows. */
public interface Row extends Serializable {
    static Row empty() { return RowFactory.create(); }

    int length();
    Object get(int i);

    /** Null for a row that {@link RowFactory} made. */
    default StructType schema() { return null; }
    default int size() { return length(); }
    default Row copy() { return this; }
    default Object apply(int i) { return get(i); }
    default boolean isNullAt(int i) { return get(i) == null; }
    default boolean anyNull() { return IntStream.range(0, length()).anyMatch(this::isNullAt); }
    default boolean getBoolean(int i) { return (Boolean) present(i); }
    default byte getByte(int i) { return (Byte) present(i); }
    default short getShort(int i) { return (Short) present(i); }
    default int getInt(int i) { return (Integer) present(i); }
    default long getLong(int i) { return (Long) present(i); }
    default float getFloat(int i) { return (Float) present(i); }
    default double getDouble(int i) { return (Double) present(i); }
    default String getString(int i) { return (String) get(i); }
    default BigDecimal getDecimal(int i) { return getAs(i); }
    default java.sql.Date getDate(int i) { return getAs(i); }
    default LocalDate getLocalDate(int i) { return getAs(i); }
    default Timestamp getTimestamp(int i) { return getAs(i); }
    default Instant getInstant(int i) { return getAs(i); }
    default <T> List<T> getList(int i) { return getAs(i); }
    default <K, V> Map<K, V> getJavaMap(int i) { return getAs(i); }
    default Row getStruct(int i) { return getAs(i); }
    default <T> T getAs(String fieldName) { return getAs(fieldIndex(fieldName)); }
    default String mkString() { return mkString(""); }
    default String mkString(String separator) { return mkString("", separator, ""); }
    default String json() { return Json.write(RowText.toJson(this)); }
    default String prettyJson() { return Json.pretty(RowText.toJson(this)); }

    @SuppressWarnings("unchecked")
    default <T> T getAs(int i) { return (T) get(i); }

    default int fieldIndex(String name) {
        if (schema() == null)
            throw Errors.raise("UNSUPPORTED_CALL.FIELD_INDEX", "A row without a schema has no field `" + name + "`.");
        return schema().fieldIndex(name);
    }

    default String mkString(String start, String separator, String end) {
        StringJoiner text = new StringJoiner(separator, start, end);
        for (int i = 0; i < length(); i++) text.add(RowText.of(get(i)));
        return text.toString();
    }

    private Object present(int i) {
        Object value = get(i);
        if (value == null) throw Errors.raise("ROW_VALUE_IS_NULL", "The row has NULL at index " + i + ".");
        return value;
    }
}
