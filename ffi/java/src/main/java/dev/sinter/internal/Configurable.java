package dev.sinter.internal;

import java.util.Map;
import java.util.TreeMap;

/** The format and options of a reader or a writer, whose own class is {@code S}. */
public abstract class Configurable<S> {
    protected final Map<String, String> options = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    protected String format;

    public S format(String source) {
        format = source;
        return self();
    }

    public S option(String key, String value) {
        if (value == null) options.remove(key);
        else options.put(key, value);
        return self();
    }

    public S option(String key, boolean value) { return option(key, String.valueOf(value)); }
    public S option(String key, long value) { return option(key, String.valueOf(value)); }
    public S option(String key, double value) { return option(key, String.valueOf(value)); }

    public S options(Map<String, String> options) {
        options.forEach(this::option);
        return self();
    }

    protected String format(Engine engine) {
        return format != null ? format : engine.setting("spark.sql.sources.default");
    }

    @SuppressWarnings("unchecked")
    protected S self() { return (S) this; }
}
