package dev.sinter.internal;

import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;

/** A report that the engine gives as JSON. */
public abstract class Report implements Serializable {
    protected final Map<String, Object> entries;

    protected Report(Object json) { entries = Json.object(json); }
    public String json() { return Json.write(entries); }
    public String prettyJson() { return Json.pretty(entries); }
    @Override public String toString() { return prettyJson(); }
    protected long number(String key) { return ((Number) entries.get(key)).longValue(); }

    protected double rate(String key) {
        return entries.get(key) instanceof Number rate ? rate.doubleValue() : Double.NaN;
    }

    protected UUID uuid(String key) { return UUID.fromString(text(key)); }
    protected Stream<?> each(String key) { return ((List<?>) entries.get(key)).stream(); }

    /** A value that is no string is given as JSON. */
    protected String text(String key) {
        return entries.get(key) == null || entries.get(key) instanceof String
                ? (String) entries.get(key)
                : Json.write(entries.get(key));
    }

    @SuppressWarnings("unchecked")
    protected <V> Map<String, V> map(String key) { return (Map<String, V>) entries.getOrDefault(key, Map.of()); }
}
