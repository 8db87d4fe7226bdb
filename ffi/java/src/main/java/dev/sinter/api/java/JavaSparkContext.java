package dev.sinter.api.java;

import dev.sinter.SparkConf;
import dev.sinter.SparkContext;
import dev.sinter.Tuple2;
import dev.sinter.broadcast.Broadcast;
import dev.sinter.internal.rdd.Sources;
import dev.sinter.internal.rdd.Steps;
import dev.sinter.internal.rdd.TextFiles;
import dev.sinter.rdd.RDD;
import java.io.Closeable;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Where RDDs come from. */
public class JavaSparkContext implements Closeable {
    private final SparkContext context;

    public JavaSparkContext() { this(new SparkContext()); }
    public JavaSparkContext(SparkContext context) { this.context = context; }
    public JavaSparkContext(SparkConf conf) { this(new SparkContext(conf)); }
    public JavaSparkContext(String master, String appName) { this(new SparkContext(master, appName)); }

    public JavaSparkContext(String master, String appName, SparkConf conf) {
        this(new SparkContext(master, appName, conf));
    }

    public static JavaSparkContext fromSparkContext(SparkContext context) { return new JavaSparkContext(context); }
    public static SparkContext toSparkContext(JavaSparkContext context) { return context.context; }
    public SparkContext sc() { return context; }
    public SparkConf getConf() { return context.getConf(); }
    public String master() { return context.master(); }
    public String appName() { return context.appName(); }
    public String sparkUser() { return context.sparkUser(); }
    public String version() { return context.version(); }
    public Boolean isLocal() { return context.isLocal(); }
    public Long startTime() { return context.startTime(); }
    public Integer defaultParallelism() { return context.defaultParallelism(); }
    public Integer defaultMinPartitions() { return context.defaultMinPartitions(); }
    public <T> JavaRDD<T> parallelize(List<T> list) { return parallelize(list, defaultParallelism()); }

    public <T> JavaRDD<T> parallelize(List<T> list, int numSlices) {
        return new JavaRDD<>(Sources.ofList(context, list, numSlices));
    }

    public <K, V> JavaPairRDD<K, V> parallelizePairs(List<Tuple2<K, V>> list) {
        return parallelizePairs(list, defaultParallelism());
    }

    public <K, V> JavaPairRDD<K, V> parallelizePairs(List<Tuple2<K, V>> list, int numSlices) {
        return new JavaPairRDD<>(parallelize(list, numSlices).rdd());
    }

    public JavaDoubleRDD parallelizeDoubles(List<Double> list) {
        return parallelizeDoubles(list, defaultParallelism());
    }

    public JavaDoubleRDD parallelizeDoubles(List<Double> list, int numSlices) {
        return new JavaDoubleRDD(parallelize(list, numSlices).rdd());
    }

    public <T> JavaRDD<T> emptyRDD() { return new JavaRDD<>(Steps.union(context, List.of())); }
    public JavaRDD<String> textFile(String path) { return textFile(path, defaultMinPartitions()); }

    public JavaRDD<String> textFile(String path, int minPartitions) {
        return new JavaRDD<>(context.textFile(path, minPartitions));
    }

    public JavaPairRDD<String, String> wholeTextFiles(String path) {
        return wholeTextFiles(path, defaultMinPartitions());
    }

    public JavaPairRDD<String, String> wholeTextFiles(String path, int minPartitions) {
        return new JavaPairRDD<>(TextFiles.whole(context, path, minPartitions));
    }

    public <T> JavaRDD<T> objectFile(String path) { return new JavaRDD<>(TextFiles.objects(context, path)); }
    public <T> JavaRDD<T> objectFile(String path, int minPartitions) { return objectFile(path); }

    @SafeVarargs public final <T> JavaRDD<T> union(JavaRDD<T>... rdds) { return new JavaRDD<>(united(rdds)); }

    @SafeVarargs public final <K, V> JavaPairRDD<K, V> union(JavaPairRDD<K, V>... rdds) {
        return new JavaPairRDD<>(united(rdds));
    }

    public JavaDoubleRDD union(JavaDoubleRDD... rdds) { return new JavaDoubleRDD(united(rdds)); }
    public <T> Broadcast<T> broadcast(T value) { return context.broadcast(value); }

    public Map<Integer, JavaRDD<?>> getPersistentRDDs() {
        Map<Integer, JavaRDD<?>> all = new HashMap<>();
        context.persisted().forEach((id, rdd) -> all.put(id, rdd.toJavaRDD()));
        return all;
    }

    public void setCheckpointDir(String dir) { context.setCheckpointDir(dir); }

    public Optional<String> getCheckpointDir() {
        return Optional.ofNullable(context.getCheckpointDir().getOrElse(() -> null));
    }

    public void addFile(String path) { context.addFile(path); }
    public void setLogLevel(String logLevel) { context.setLogLevel(logLevel); }
    public void setLocalProperty(String key, String value) { context.setLocalProperty(key, value); }
    public String getLocalProperty(String key) { return context.getLocalProperty(key); }
    public void setJobDescription(String value) { context.setJobDescription(value); }
    public void setJobGroup(String groupId, String description) { context.setJobGroup(groupId, description); }

    public void setJobGroup(String groupId, String description, boolean interruptOnCancel) {
        context.setJobGroup(groupId, description, interruptOnCancel);
    }

    public void clearJobGroup() { context.clearJobGroup(); }
    public void cancelJobGroup(String groupId) { context.cancelJobGroup(groupId); }
    public void cancelAllJobs() { context.cancelAllJobs(); }
    public void stop() { context.stop(); }
    @Override public void close() { stop(); }

    private <T> RDD<T> united(JavaRDDLike<T, ?>[] rdds) {
        return Steps.union(context, Arrays.stream(rdds).map(JavaRDDLike::rdd).toList());
    }
}
