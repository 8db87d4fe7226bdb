package dev.sinter.sql;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.UUID;

/** Aggregates of a Dataset that is passed to {@link Dataset#observe}. They are computed when they are first asked for. */
public class Observation {
    private final String name;
    private Dataset<Row> metrics;
    private Map<String, Object> values;

    public Observation() { this(UUID.randomUUID().toString()); }
    public Observation(String name) { this.name = name; }
    public static Observation apply() { return new Observation(); }
    public static Observation apply(String name) { return new Observation(name); }
    public String name() { return name; }

    public synchronized Map<String, Object> getAsJava() throws InterruptedException {
        while (metrics == null) wait();
        if (values == null) {
            Row row = metrics.first();
            values = new LinkedHashMap<>();
            for (int i = 0; i < row.length(); i++)
                values.put(row.schema().apply(i).name(), row.get(i));
        }
        return Collections.unmodifiableMap(values);
    }

    synchronized void measure(Dataset<Row> aggregates) {
        if (metrics != null) throw new IllegalArgumentException("An Observation can be used with one Dataset only.");
        metrics = aggregates;
        notifyAll();
    }
}
