package dev.sinter.sql.types;

import dev.sinter.internal.Json;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;

/** Collects the entries of a {@link Metadata}. */
public class MetadataBuilder {
    private final Map<String, Object> entries = new LinkedHashMap<>();

    public MetadataBuilder putNull(String key) { return put(key, null); }
    public MetadataBuilder putLong(String key, long value) { return put(key, value); }
    public MetadataBuilder putDouble(String key, double value) { return put(key, value); }
    public MetadataBuilder putBoolean(String key, boolean value) { return put(key, value); }
    public MetadataBuilder putString(String key, String value) { return put(key, value); }
    public MetadataBuilder putMetadata(String key, Metadata value) { return put(key, Json.parse(value.json())); }
    public MetadataBuilder putStringArray(String key, String[] value) { return put(key, Arrays.asList(value.clone())); }
    public Metadata build() { return new Metadata(entries); }

    public MetadataBuilder withMetadata(Metadata metadata) {
        entries.putAll(Json.object(Json.parse(metadata.json())));
        return this;
    }

    public MetadataBuilder remove(String key) {
        entries.remove(key);
        return this;
    }

    private MetadataBuilder put(String key, Object value) {
        entries.put(key, value);
        return this;
    }
}
