package dev.sinter;

import dev.sinter.broadcast.Broadcast;
import dev.sinter.internal.Engine;
import dev.sinter.internal.Errors;
import dev.sinter.internal.Frame;
import dev.sinter.internal.Operation;
import dev.sinter.internal.SqlText;
import dev.sinter.internal.rdd.TextFiles;
import dev.sinter.rdd.RDD;
import dev.sinter.util.AccumulatorV2;
import dev.sinter.util.CollectionAccumulator;
import dev.sinter.util.DoubleAccumulator;
import dev.sinter.util.LongAccumulator;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TimeZone;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The threads, memory and shared variables that RDDs use. The master is {@code local}, {@code local[N]} or {@code local[N,attempts]}. */
public class SparkContext {
    private static final Pattern MASTER = Pattern.compile("local(?:\\[(\\d+|\\*)(?:\\s*,\\s*(\\d+))?])?");
    private static SparkContext active;

    private final SparkConf conf;
    private final Map<String, String> settings = new HashMap<>();
    private final Engine engine;
    private final List<Engine> engines = new CopyOnWriteArrayList<>();
    private final Map<String, Frame> globalViews = new ConcurrentHashMap<>();
    private final int parallelism;
    private final long startTime = System.currentTimeMillis();
    private final AtomicInteger rddIds = new AtomicInteger(),
            stageIds = new AtomicInteger(),
            variableIds = new AtomicInteger();
    private final Map<Integer, RDD<?>> persisted = new ConcurrentHashMap<>();
    private final InheritableThreadLocal<Map<String, String>> properties = new InheritableThreadLocal<>();
    private volatile String checkpointDir;

    public SparkContext() { this(new SparkConf()); }
    public SparkContext(String master, String appName) { this(master, appName, new SparkConf()); }

    public SparkContext(String master, String appName, SparkConf conf) {
        this(conf.clone().setMaster(master).setAppName(appName));
    }

    public SparkContext(SparkConf config) { this(config, true); }

    private SparkContext(SparkConf config, boolean becomesActive) {
        conf = config.clone()
                .setIfMissing("spark.master", "local[*]")
                .setIfMissing("spark.app.name", "Sinter")
                .set("spark.app.id", "local-".concat(Long.toString(startTime)));
        Matcher master = MASTER.matcher(master());
        if (!master.matches())
            throw Errors.unsupported("the master '" + master() + "'; on a cluster, use its Spark plugin");
        String threads = Objects.requireNonNullElse(master.group(1), "1");
        settings.put(
                "sinter.threads",
                threads.equals("*") ? String.valueOf(Runtime.getRuntime().availableProcessors()) : threads);
        settings.put("spark.sql.session.timeZone", TimeZone.getDefault().getID());
        for (Tuple2<String, String> setting : conf.getAll()) settings.put(setting._1, setting._2);
        settings.put("spark.task.maxFailures", Objects.requireNonNullElse(master.group(2), "1"));
        parallelism = conf.getInt("spark.default.parallelism", Integer.parseInt(settings.get("sinter.threads")));
        engine = newEngine();
        synchronized (SparkContext.class) {
            if (becomesActive) active = this;
        }
    }

    public static SparkContext getOrCreate() { return getOrCreate(new SparkConf()); }

    public static synchronized SparkContext getOrCreate(SparkConf conf) {
        return active != null && !active.isStopped() ? active : new SparkContext(conf);
    }

    public SparkConf getConf() { return conf.clone(); }
    public SparkConf conf() { return conf; }
    public String master() { return conf.get("spark.master"); }
    public String appName() { return conf.get("spark.app.name"); }
    public String applicationId() { return conf.getAppId(); }
    public String sparkUser() { return System.getProperty("user.name"); }
    public long startTime() { return startTime; }
    public boolean isLocal() { return true; }
    public boolean isStopped() { return engine.isClosed(); }
    public int defaultParallelism() { return parallelism; }
    public int defaultMinPartitions() { return Math.min(parallelism, 2); }
    public Option<String> uiWebUrl() { return Option.empty(); }

    /** The version of Spark whose answers Sinter gives. */
    public String version() { return "4.3.0"; }

    /** Has no effect, since Sinter writes no log. */
    public void setLogLevel(String logLevel) {}
    public RDD<String> textFile(String path, int minPartitions) { return TextFiles.lines(this, path, minPartitions); }
    public void addFile(String path) { SparkFiles.add(TextFiles.path(path)); }
    public LongAccumulator longAccumulator() { return longAccumulator(null); }
    public LongAccumulator longAccumulator(String name) { return registered(new LongAccumulator(), name); }
    public DoubleAccumulator doubleAccumulator() { return doubleAccumulator(null); }
    public DoubleAccumulator doubleAccumulator(String name) { return registered(new DoubleAccumulator(), name); }
    public <T> CollectionAccumulator<T> collectionAccumulator() { return collectionAccumulator(null); }

    public <T> CollectionAccumulator<T> collectionAccumulator(String name) {
        return registered(new CollectionAccumulator<>(), name);
    }

    public void register(AccumulatorV2<?, ?> accumulator) { register(accumulator, null); }

    public void register(AccumulatorV2<?, ?> accumulator, String name) {
        accumulator.register(variableIds.getAndIncrement(), name);
    }

    public <T> Broadcast<T> broadcast(T value) { return new Broadcast<>(variableIds.getAndIncrement(), value); }
    public Option<String> getCheckpointDir() { return Option.apply(checkpointDir); }

    public void setCheckpointDir(String directory) {
        try {
            checkpointDir = directory == null
                    ? null
                    : "file:"
                            + Files.createDirectories(TextFiles.path(directory)
                                    .resolve(UUID.randomUUID().toString()));
        } catch (IOException e) {
            throw Errors.raise(e);
        }
    }

    public String getLocalProperty(String key) { return localProperties().get(key); }
    public void setJobDescription(String value) { setLocalProperty("spark.job.description", value); }
    public void setJobGroup(String groupId, String description) { setJobGroup(groupId, description, false); }
    public void clearJobGroup() { setJobGroup(null, null); }
    public void cancelJobGroup(String groupId) { Operation.cancelGroup(groupId); }
    public void cancelAllJobs() { engines.forEach(Engine::cancelAll); }

    public void setJobGroup(String groupId, String description, boolean interruptOnCancel) {
        setLocalProperty("spark.jobGroup.id", groupId);
        setJobDescription(description);
        Operation.joinGroup(groupId);
    }

    public void setLocalProperty(String key, String value) {
        Map<String, String> changed = new HashMap<>(localProperties());
        changed.put(key, value);
        properties.set(changed);
    }

    public void stop() {
        for (Engine each : engines) each.close();
        persisted.clear();
    }

    // For Sinter's own use.

    public static SparkContext apart(SparkConf conf) { return new SparkContext(conf, false); }
    public Engine engine() { return engine; }
    public int newRddId() { return rddIds.getAndIncrement(); }
    public int newStageId() { return stageIds.getAndIncrement(); }
    public Map<Integer, RDD<?>> persisted() { return persisted; }

    public Map<String, String> localProperties() {
        return Objects.requireNonNullElse(properties.get(), Collections.emptyMap());
    }

    public final Engine newEngine() {
        if (!engines.isEmpty()) requireRunning();
        Engine fresh = new Engine(settings);
        engines.add(fresh);
        globalViews.forEach((name, frame) -> fresh.run("action.view", frame, name, true, true));
        return fresh;
    }

    /** Gives a global temporary view to every session, or with null takes it from them. */
    public void shareView(String name, Frame frame) {
        globalViews.compute(SqlText.path(name), (key, old) -> frame);
        for (Engine each : engines) {
            if (frame != null) each.run("action.view", frame, name, true, true);
            else Frame.source(each, "sql", "DROP VIEW IF EXISTS global_temp." + SqlText.path(name), List.of());
        }
    }

    public void requireRunning() {
        if (isStopped()) throw new IllegalStateException("Cannot call methods on a stopped SparkContext.");
    }

    public String requireCheckpointDir() {
        if (checkpointDir == null)
            throw Errors.raise(new SparkException("Checkpoint directory has not been set in the SparkContext"));
        return checkpointDir;
    }

    private <A extends AccumulatorV2<?, ?>> A registered(A accumulator, String name) {
        register(accumulator, name);
        return accumulator;
    }
}
