package dev.sinter.internal;

import dev.sinter.sql.Row;
import java.io.Serializable;
import java.sql.Timestamp;
import java.util.AbstractList;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.RandomAccess;
import java.util.stream.Collectors;

/** A row's values, printed as Spark's are. */
public final class RowText {
    /** An array in a query's result. */
    public static final class Elements extends AbstractList<Object> implements RandomAccess, Serializable {
        private final Object[] values;

        public Elements(Object[] values) { this.values = values; }
        @Override public Object get(int i) { return values[i]; }
        @Override public int size() { return values.length; }
    }

    /** A map in a query's result. */
    public static final class Entries extends LinkedHashMap<Object, Object> {}

    private RowText() {}

    public static String of(Object value) {
        if (value instanceof Elements items)
            return items.stream().map(RowText::of).collect(Collectors.joining(", ", "ArraySeq(", ")"));
        if (!(value instanceof Entries map)) return String.valueOf(value);
        return map.entrySet().stream()
                .map(e -> of(e.getKey()) + " -> " + of(e.getValue()))
                .collect(Collectors.joining(", ", "Map(", ")"));
    }

    public static Object toJson(Object value) {
        Map<String, Object> object = new LinkedHashMap<>();
        if (value instanceof Row row) {
            if (row.schema() == null) throw new IllegalArgumentException("A row needs a schema to be written as JSON.");
            for (int i = 0; i < row.length(); i++)
                object.put(row.schema().apply(i).name(), toJson(row.get(i)));
            return object;
        }
        if (value instanceof Map<?, ?> map) {
            if (!map.keySet().stream().allMatch(String.class::isInstance)) {
                return map.entrySet().stream()
                        .map(e -> Json.of("key", toJson(e.getKey()), "value", toJson(e.getValue())))
                        .toList();
            }
            map.forEach((key, item) -> object.put((String) key, toJson(item)));
            return object;
        }
        if (value instanceof List<?> items)
            return items.stream().map(RowText::toJson).toList();
        if (value instanceof Timestamp time) return time.toString().replaceAll("\\.0$", "");
        return value instanceof byte[] bytes ? Base64.getEncoder().encodeToString(bytes) : value;
    }
}
