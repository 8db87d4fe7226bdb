package dev.sinter.sql;

import dev.sinter.Option;
import dev.sinter.SparkConf;
import dev.sinter.SparkContext;
import dev.sinter.Tuple2;
import dev.sinter.api.java.JavaRDD;
import dev.sinter.internal.Closure;
import dev.sinter.internal.Engine;
import dev.sinter.internal.Frame;
import dev.sinter.internal.codec.Codec;
import dev.sinter.internal.codec.ValueEncoders;
import dev.sinter.rdd.RDD;
import dev.sinter.sql.catalog.Catalog;
import dev.sinter.sql.streaming.DataStreamReader;
import dev.sinter.sql.streaming.StreamingQueryManager;
import dev.sinter.sql.types.StructType;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** The entry point. Any thread may use it. Stopping it cancels its queries and frees its native memory. */
public class SparkSession implements Closeable, Closure.Shared {
    private static final InheritableThreadLocal<SparkSession> ACTIVE = new InheritableThreadLocal<>();
    private static volatile SparkSession defaultSession;

    private final SparkContext context;
    private final Engine engine;
    private final Set<Dataset<?>> cached = Collections.newSetFromMap(new WeakHashMap<>());
    private Catalog catalog;
    private StreamingQueryManager streams;

    /** Collects the settings of a session. */
    public static class Builder {
        private final Map<String, String> settings = new LinkedHashMap<>();
        private SparkContext context;

        public Builder appName(String name) { return config("spark.app.name", name); }
        public Builder master(String master) { return config("spark.master", master); }
        public Builder config(String key, long value) { return config(key, String.valueOf(value)); }
        public Builder config(String key, double value) { return config(key, String.valueOf(value)); }
        public Builder config(String key, boolean value) { return config(key, String.valueOf(value)); }
        public Builder classic() { return this; }

        public Builder config(String key, String value) {
            settings.put(key, value);
            return this;
        }

        public Builder config(Map<String, Object> map) {
            map.forEach((key, value) -> config(key, value.toString()));
            return this;
        }

        public Builder config(SparkConf conf) {
            for (Tuple2<String, String> setting : conf.getAll()) config(setting._1, setting._2);
            return this;
        }

        public Builder sparkContext(SparkContext context) {
            this.context = context;
            return this;
        }

        public SparkSession getOrCreate() {
            synchronized (SparkSession.class) {
                SparkSession session =
                        getActiveSession().isDefined() ? getActiveSession().get() : usable(defaultSession);
                if (session == null) {
                    SparkConf conf = new SparkConf();
                    for (Map.Entry<String, String> setting : settings.entrySet())
                        conf.set(setting.getKey(), setting.getValue());
                    SparkContext own = context != null ? context : SparkContext.getOrCreate(conf);
                    defaultSession = session = new SparkSession(own, own.engine());
                    ACTIVE.set(session);
                }
                return configured(session);
            }
        }

        public SparkSession create() {
            boolean isFirst = usable(defaultSession) == null;
            return isFirst ? getOrCreate() : configured(defaultSession.newSession());
        }

        private SparkSession configured(SparkSession session) {
            for (Map.Entry<String, String> setting : settings.entrySet()) {
                if (!setting.getKey().equals("spark.sql.warehouse.dir"))
                    session.conf().set(setting.getKey(), setting.getValue());
            }
            return session;
        }
    }

    public SparkSession(SparkContext context) { this(context, context.newEngine()); }

    private SparkSession(SparkContext context, Engine engine) {
        this.context = context;
        this.engine = engine;
    }

    public static Builder builder() { return new Builder(); }
    public static Option<SparkSession> getActiveSession() { return Option.apply(usable(ACTIVE.get())); }
    public static Option<SparkSession> getDefaultSession() { return Option.apply(usable(defaultSession)); }
    public static void setActiveSession(SparkSession session) { ACTIVE.set(session); }
    public static void setDefaultSession(SparkSession session) { defaultSession = session; }
    public static void clearActiveSession() { ACTIVE.remove(); }
    public static void clearDefaultSession() { defaultSession = null; }

    public static SparkSession active() {
        Option<SparkSession> found = getActiveSession().isDefined() ? getActiveSession() : getDefaultSession();
        if (found.isEmpty()) throw new IllegalStateException("There is no active or default session.");
        return found.get();
    }

    /** The version of Spark whose answers Sinter gives. */
    public String version() { return context.version(); }
    public SparkContext sparkContext() { return context; }
    public SQLContext sqlContext() { return new SQLContext(this); }
    public RuntimeConfig conf() { return new RuntimeConfig(this); }
    public UDFRegistration udf() { return new UDFRegistration(engine); }
    public DataFrameReader read() { return new DataFrameReader(this); }
    public DataStreamReader readStream() { return new DataStreamReader(this); }

    /** A session with its own settings, views and functions. It ends with the context. */
    public SparkSession newSession() { return new SparkSession(context); }

    public synchronized Catalog catalog() {
        if (catalog == null) catalog = new Catalog(this, this::uncacheDatasets);
        return catalog;
    }

    public synchronized StreamingQueryManager streams() {
        if (streams == null) streams = new StreamingQueryManager(this);
        return streams;
    }

    public Dataset<Row> sql(String sqlText) { return source(Layout.ANY, "sql", sqlText, List.of()); }
    public Dataset<Row> table(String tableName) { return source(Layout.ANY, "table", tableName); }

    /** @param args an array with a value for each {@code ?} */
    public Dataset<Row> sql(String sqlText, Object args) {
        return source(
                Layout.ANY,
                "sql",
                sqlText,
                Arrays.stream(ValueEncoders.toArray(args)).map(functions::lit).toList());
    }

    /** @param args a value for each {@code :name} */
    public Dataset<Row> sql(String sqlText, Map<String, Object> args) {
        return source(
                Layout.ANY,
                "sqlNamed",
                sqlText,
                args.entrySet().stream()
                        .map(arg -> List.of(arg.getKey(), functions.lit(arg.getValue())))
                        .toList());
    }

    public Dataset<Long> range(long end) { return range(0, end); }
    public Dataset<Long> range(long start, long end) { return range(start, end, 1); }

    public Dataset<Long> range(long start, long end, long step) {
        return range(start, end, step, context.defaultParallelism());
    }

    public Dataset<Long> range(long start, long end, long step, int numPartitions) {
        List<Column> arguments = Stream.<Object>of(start, end, step, numPartitions)
                .map(functions::lit)
                .toList();
        return source(new Layout(numPartitions), "function", "range", arguments).as(Encoders.LONG());
    }

    public Dataset<Row> emptyDataFrame() { return createDataFrame(List.of(), new StructType()); }
    public <T> Dataset<T> emptyDataset(Encoder<T> encoder) { return createDataset(List.of(), encoder); }

    public Dataset<Row> createDataFrame(List<Row> rows, StructType schema) {
        return createDataset(rows, Encoders.row(schema));
    }

    public Dataset<Row> createDataFrame(JavaRDD<Row> rowRDD, StructType schema) {
        return createDataFrame(rowRDD.rdd(), schema);
    }

    public Dataset<Row> createDataFrame(RDD<Row> rowRDD, StructType schema) {
        return createDataset(rowRDD, Encoders.row(schema));
    }

    public Dataset<Row> createDataFrame(List<?> data, Class<?> beanClass) {
        return createDataset(TypedSteps.<List<Object>>cast(data), bean(beanClass))
                .toDF();
    }

    public Dataset<Row> createDataFrame(JavaRDD<?> rdd, Class<?> beanClass) {
        return createDataFrame(rdd.rdd(), beanClass);
    }

    public Dataset<Row> createDataFrame(RDD<?> rdd, Class<?> beanClass) {
        return createDataset(TypedSteps.<RDD<Object>>cast(rdd), bean(beanClass)).toDF();
    }

    public <T> Dataset<T> createDataset(List<T> data, Encoder<T> encoder) {
        Layout layout = new Layout(Math.min(Math.max(data.size(), 1), context.defaultParallelism()));
        return new Dataset<>(
                this, Interchange.local(engine, data.iterator(), Codec.of(encoder)), Codec.of(encoder), layout);
    }

    /** Each query that reads the Dataset computes the RDD, and holds its rows in native memory. */
    public <T> Dataset<T> createDataset(RDD<T> data, Encoder<T> encoder) {
        return new Dataset<>(
                this,
                Interchange.deferred(engine, data, Codec.of(encoder)),
                Codec.of(encoder),
                new Layout(data.getNumPartitions()));
    }

    public <T> T time(Supplier<T> work) {
        long start = System.nanoTime();
        T result = work.get();
        System.out.println("Time taken: " + (System.nanoTime() - start) / 1_000_000 + " ms");
        return result;
    }

    /** Cancels the queries and jobs that threads are waiting for. */
    public void interruptAll() { engine.cancelAll(); }

    /** The bytes of native memory that the session holds. Spark has no such method. */
    public long memoryUsed() { return (Long) engine.ask("session.memoryUsed"); }
    public void stop() { context.stop(); }
    @Override public void close() throws IOException { stop(); }

    /** For Sinter's own use. */
    public Engine engine() { return engine; }

    /** For Sinter's own use. */
    public Dataset<Row> rowsOf(Frame frame) { return Dataset.ofRows(this, frame, Layout.ANY); }

    /** Whether rows hold dates and instants of {@code java.time}. Spark has no such method. */
    public boolean hasModernTimes() {
        return Boolean.parseBoolean(engine.setting("spark.sql.datetime.java8API.enabled"));
    }

    Dataset<Row> source(Layout layout, String operation, Object... arguments) {
        return Dataset.ofRows(this, Frame.source(engine, operation, arguments), layout);
    }

    synchronized void noteCached(Dataset<?> dataset) { cached.add(dataset); }

    private void uncacheDatasets() {
        List<Dataset<?>> all;
        synchronized (this) {
            all = new ArrayList<>(cached);
        }
        all.forEach(Dataset::unpersist);
    }

    private static Encoder<Object> bean(Class<?> beanClass) { return TypedSteps.cast(Encoders.bean(beanClass)); }

    private static SparkSession usable(SparkSession session) {
        return session == null || session.context.isStopped() ? null : session;
    }
}
