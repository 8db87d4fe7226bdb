package dev.sinter.sql;

import dev.sinter.Option;
import java.util.NoSuchElementException;

/** A session's settings. */
public final class RuntimeConfig {
    private final SparkSession session;

    RuntimeConfig(SparkSession session) { this.session = session; }
    public void set(String key, String value) { session.engine().ask("session.set", key, value); }
    public void set(String key, boolean value) { set(key, String.valueOf(value)); }
    public void set(String key, long value) { set(key, String.valueOf(value)); }
    public void unset(String key) { session.engine().ask("session.reset", key); }
    public Option<String> getOption(String key) { return Option.apply(session.engine().setting(key)); }
    public boolean contains(String key) { return getOption(key).isDefined(); }

    public boolean isModifiable(String key) {
        return key.matches("(spark\\.sql|sinter)\\..*") && !key.equals("spark.sql.warehouse.dir");
    }

    public String get(String key, String defaultValue) { return getOption(key).getOrElse(() -> defaultValue); }

    public String get(String key) {
        return getOption(key).getOrElse(() -> {
            throw new NoSuchElementException("[SQL_CONF_NOT_FOUND] The setting \"" + key + "\" has no value.");
        });
    }
}
