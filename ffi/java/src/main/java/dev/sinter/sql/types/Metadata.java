package dev.sinter.sql.types;

import dev.sinter.internal.Json;
import java.io.Serializable;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;

/** Notes on a field. They stay with the {@link StructType} that holds them: queries do not pass them on. */
public final class Metadata implements Serializable {
    private static final Metadata EMPTY = new Metadata(Map.of());
    private final Map<String, Object> entries;

    Metadata(Map<String, Object> entries) { this.entries = new LinkedHashMap<>(entries); }
    public static Metadata empty() { return EMPTY; }
    public static Metadata fromJson(String json) { return new Metadata(Json.object(Json.parse(json))); }
    public boolean contains(String key) { return entries.containsKey(key); }
    public boolean isEmpty() { return entries.isEmpty(); }
    public long getLong(String key) { return (Long) get(key); }
    public double getDouble(String key) { return (Double) get(key); }
    public boolean getBoolean(String key) { return (Boolean) get(key); }
    public String getString(String key) { return (String) get(key); }
    public Metadata getMetadata(String key) { return new Metadata(Json.object(get(key))); }
    public String[] getStringArray(String key) { return ((List<?>) get(key)).toArray(new String[0]); }
    public String json() { return Json.write(entries); }
    @Override public String toString() { return json(); }
    @Override public int hashCode() { return entries.hashCode(); }

    @Override public boolean equals(Object other) {
        return other instanceof Metadata that && entries.equals(that.entries);
    }

    private Object get(String key) {
        if (!contains(key)) throw new NoSuchElementException(key);
        return entries.get(key);
    }
}
