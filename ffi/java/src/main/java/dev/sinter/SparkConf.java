package dev.sinter;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;

/** A context's settings. By default it starts with the system properties that begin with {@code spark.} or {@code sinter.}. */
public class SparkConf implements Cloneable, Serializable {
    /** Properties that the loader reads, which are no settings. */
    private static final Set<String> OF_THE_LOADER =
            Set.of("sinter.library", "sinter.library.folder", "sinter.unpack.dir");

    private final Map<String, String> settings = new ConcurrentHashMap<>();

    public SparkConf() { this(true); }

    public SparkConf(boolean loadDefaults) {
        if (!loadDefaults) return;
        for (String key : System.getProperties().stringPropertyNames()) {
            if (key.startsWith("spark.") || key.startsWith("sinter.") && !OF_THE_LOADER.contains(key))
                settings.put(key, System.getProperty(key));
        }
    }

    public SparkConf setMaster(String master) { return set("spark.master", master); }
    public SparkConf setAppName(String name) { return set("spark.app.name", name); }
    public SparkConf setIfMissing(String key, String value) { return contains(key) ? this : set(key, value); }
    public SparkConf setJars(String[] jars) { return set("spark.jars", String.join(",", jars)); }

    public SparkConf setExecutorEnv(String variable, String value) {
        return set("spark.executorEnv." + variable, value);
    }

    /** Has no effect: objects are serialized only when they leave the heap, and then by Java's own means. */
    public SparkConf registerKryoClasses(Class<?>[] classes) { return this; }

    public SparkConf set(String key, String value) {
        settings.put(Objects.requireNonNull(key, "null key"), Objects.requireNonNull(value, "null value"));
        return this;
    }

    public SparkConf remove(String key) {
        settings.remove(key);
        return this;
    }

    public String get(String key) {
        if (!contains(key)) throw new NoSuchElementException(key);
        return settings.get(key);
    }

    public String get(String key, String defaultValue) { return settings.getOrDefault(key, defaultValue); }
    public Option<String> getOption(String key) { return Option.apply(settings.get(key)); }
    public boolean contains(String key) { return settings.containsKey(key); }

    public int getInt(String key, int defaultValue) {
        return contains(key) ? Integer.parseInt(get(key).trim()) : defaultValue;
    }

    public long getLong(String key, long defaultValue) {
        return contains(key) ? Long.parseLong(get(key).trim()) : defaultValue;
    }

    public double getDouble(String key, double defaultValue) {
        return contains(key) ? Double.parseDouble(get(key)) : defaultValue;
    }

    public boolean getBoolean(String key, boolean defaultValue) {
        return contains(key) ? Boolean.parseBoolean(get(key).trim()) : defaultValue;
    }

    public String getAppId() { return get("spark.app.id"); }

    public String toDebugString() {
        return Arrays.stream(getAll())
                .map(setting -> setting._1 + "=" + setting._2)
                .collect(Collectors.joining("\n"));
    }

    @SuppressWarnings({"unchecked", "rawtypes"})
    public Tuple2<String, String>[] getAll() {
        List<Tuple2<String, String>> all = new ArrayList<>();
        for (Map.Entry<String, String> setting : new TreeMap<>(settings).entrySet())
            all.add(new Tuple2<>(setting.getKey(), setting.getValue()));
        return all.toArray(new Tuple2[0]);
    }

    @Override public SparkConf clone() {
        SparkConf copy = new SparkConf(false);
        copy.settings.putAll(settings);
        return copy;
    }
}
