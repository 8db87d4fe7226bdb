package dev.sinter.streaming.api.java;

import dev.sinter.HashPartitioner;
import dev.sinter.Partitioner;
import dev.sinter.SparkException;
import dev.sinter.Tuple2;
import dev.sinter.api.java.JavaPairRDD;
import dev.sinter.api.java.Optional;
import dev.sinter.api.java.function.FlatMapFunction;
import dev.sinter.api.java.function.Function;
import dev.sinter.api.java.function.Function2;
import dev.sinter.rdd.RDD;
import dev.sinter.streaming.Duration;
import dev.sinter.streaming.StateSpec;
import dev.sinter.streaming.dstream.DStream;
import java.util.List;

/** A stream of RDDs of keys and values. */
public class JavaPairDStream<K, V> implements JavaDStreamLike<Tuple2<K, V>, JavaPairDStream<K, V>, JavaPairRDD<K, V>> {
    private final DStream<Tuple2<K, V>> stream;

    public JavaPairDStream(DStream<Tuple2<K, V>> stream) { this.stream = stream; }

    public static <K, V> JavaPairDStream<K, V> fromJavaDStream(JavaDStream<Tuple2<K, V>> stream) {
        return new JavaPairDStream<>(stream.dstream());
    }

    @Override public DStream<Tuple2<K, V>> dstream() { return stream; }
    @Override public JavaPairRDD<K, V> wrapRDD(RDD<Tuple2<K, V>> rdd) { return new JavaPairRDD<>(rdd); }

    @Override public JavaPairDStream<K, V> wrapStream(DStream<Tuple2<K, V>> stream) {
        return new JavaPairDStream<>(stream);
    }

    public JavaDStream<Tuple2<K, V>> toJavaDStream() { return new JavaDStream<>(stream); }
    public <U> JavaPairDStream<K, U> mapValues(Function<V, U> f) { return transformToPair(rdd -> rdd.mapValues(f)); }

    public <U> JavaPairDStream<K, U> flatMapValues(FlatMapFunction<V, U> f) {
        return transformToPair(rdd -> rdd.flatMapValues(f));
    }

    public <S, M> JavaMapWithStateDStream<K, V, S, M> mapWithState(StateSpec<K, V, S, M> spec) {
        return spec.applyTo(stream);
    }

    public <C> JavaPairDStream<K, C> combineByKey(
            Function<V, C> createCombiner,
            Function2<C, V, C> mergeValue,
            Function2<C, C, C> mergeCombiners,
            Partitioner partitioner) {
        return transformToPair(rdd -> rdd.combineByKey(createCombiner, mergeValue, mergeCombiners, partitioner));
    }

    public JavaPairDStream<K, Iterable<V>> groupByKeyAndWindow(Duration windowDuration) {
        return window(windowDuration).groupByKey();
    }

    public JavaPairDStream<K, V> reduceByKeyAndWindow(Function2<V, V, V> func, Duration windowDuration) {
        return reduceByKeyAndWindow(func, windowDuration, stream.slideDuration());
    }

    public JavaPairDStream<K, V> reduceByKeyAndWindow(
            Function2<V, V, V> func, Function2<V, V, V> inverse, Duration windowDuration, Duration slideDuration) {
        return reduceByKeyAndWindow(func, inverse, windowDuration, slideDuration, usual(), null);
    }

    public JavaPairDStream<K, V> reduceByKeyAndWindow(
            Function2<V, V, V> func,
            Function2<V, V, V> inverse,
            Duration windowDuration,
            Duration slideDuration,
            int numPartitions,
            Function<Tuple2<K, V>, Boolean> filterFunc) {
        return reduceByKeyAndWindow(
                func, inverse, windowDuration, slideDuration, new HashPartitioner(numPartitions), filterFunc);
    }

    /** Takes from each key's total what has left the window, and adds what has entered. A key stays until the filter, if there is one, drops it. */
    public JavaPairDStream<K, V> reduceByKeyAndWindow(
            Function2<V, V, V> func,
            Function2<V, V, V> inverse,
            Duration windowDuration,
            Duration slideDuration,
            Partitioner partitioner,
            Function<Tuple2<K, V>, Boolean> filterFunc) {
        DStream<Tuple2<K, V>> reduced = reduceByKey(func, partitioner)
                .window(slideDuration, stream.slideDuration())
                .reduceByKey(func, partitioner)
                .cache()
                .stream;
        DStream<Tuple2<K, Tuple2<Boolean, V>>> changes = new DStream<>(
                stream.context(),
                slideDuration,
                List.of(reduced),
                windowDuration.plus(slideDuration).milliseconds(),
                time -> {
                    JavaPairRDD<K, Tuple2<Boolean, V>> entered =
                            wrapRDD(reduced.at(time)).mapValues(value -> new Tuple2<>(true, value));
                    RDD<Tuple2<K, V>> left = reduced.at(time.minus(windowDuration));
                    return (left == null
                                    ? entered
                                    : wrapRDD(left)
                                            .mapValues(value -> new Tuple2<>(false, value))
                                            .union(entered))
                            .rdd();
                });
        return new JavaPairDStream<>(
                DStream.<K, Tuple2<Boolean, V>, V>stateful(changes, partitioner, null, (time, key, steps, last) -> {
                    V total = last.orNull();
                    for (Tuple2<Boolean, V> step : steps) {
                        if (total == null && !step._1)
                            throw new SparkException("The key " + key + " leaves a window that it is not in.");
                        total = total == null ? step._2 : (step._1 ? func : inverse).call(total, step._2);
                    }
                    return filterFunc == null || filterFunc.call(new Tuple2<>(key, total))
                            ? Optional.of(total)
                            : Optional.empty();
                }));
    }

    public <S> JavaPairDStream<K, S> updateStateByKey(
            Function2<List<V>, Optional<S>, Optional<S>> updateFunc,
            Partitioner partitioner,
            JavaPairRDD<K, S> initialRDD) {
        return new JavaPairDStream<>(DStream.<K, V, S>stateful(
                stream, partitioner, initialRDD, (time, key, values, state) -> updateFunc.call(values, state)));
    }

    public JavaPairDStream<K, Iterable<V>> groupByKey() { return groupByKey(usual()); }

    public JavaPairDStream<K, Iterable<V>> groupByKey(int numPartitions) {
        return groupByKey(new HashPartitioner(numPartitions));
    }

    public JavaPairDStream<K, Iterable<V>> groupByKey(Partitioner partitioner) {
        return transformToPair(rdd -> rdd.groupByKey(partitioner));
    }

    public JavaPairDStream<K, V> reduceByKey(Function2<V, V, V> func) { return reduceByKey(func, usual()); }

    public JavaPairDStream<K, V> reduceByKey(Function2<V, V, V> func, int numPartitions) {
        return reduceByKey(func, new HashPartitioner(numPartitions));
    }

    public JavaPairDStream<K, V> reduceByKey(Function2<V, V, V> func, Partitioner partitioner) {
        return transformToPair(rdd -> rdd.reduceByKey(partitioner, func));
    }

    public JavaPairDStream<K, Iterable<V>> groupByKeyAndWindow(Duration windowDuration, Duration slideDuration) {
        return groupByKeyAndWindow(windowDuration, slideDuration, usual());
    }

    public JavaPairDStream<K, Iterable<V>> groupByKeyAndWindow(
            Duration windowDuration, Duration slideDuration, int numPartitions) {
        return groupByKeyAndWindow(windowDuration, slideDuration, new HashPartitioner(numPartitions));
    }

    public JavaPairDStream<K, Iterable<V>> groupByKeyAndWindow(
            Duration windowDuration, Duration slideDuration, Partitioner partitioner) {
        return window(windowDuration, slideDuration).groupByKey(partitioner);
    }

    public JavaPairDStream<K, V> reduceByKeyAndWindow(
            Function2<V, V, V> func, Duration windowDuration, Duration slideDuration) {
        return reduceByKeyAndWindow(func, windowDuration, slideDuration, usual());
    }

    public JavaPairDStream<K, V> reduceByKeyAndWindow(
            Function2<V, V, V> func, Duration windowDuration, Duration slideDuration, int numPartitions) {
        return reduceByKeyAndWindow(func, windowDuration, slideDuration, new HashPartitioner(numPartitions));
    }

    public JavaPairDStream<K, V> reduceByKeyAndWindow(
            Function2<V, V, V> func, Duration windowDuration, Duration slideDuration, Partitioner partitioner) {
        return reduceByKey(func, partitioner)
                .window(windowDuration, slideDuration)
                .reduceByKey(func, partitioner);
    }

    public <S> JavaPairDStream<K, S> updateStateByKey(Function2<List<V>, Optional<S>, Optional<S>> updateFunc) {
        return updateStateByKey(updateFunc, usual());
    }

    public <S> JavaPairDStream<K, S> updateStateByKey(
            Function2<List<V>, Optional<S>, Optional<S>> updateFunc, int numPartitions) {
        return updateStateByKey(updateFunc, new HashPartitioner(numPartitions));
    }

    public <S> JavaPairDStream<K, S> updateStateByKey(
            Function2<List<V>, Optional<S>, Optional<S>> updateFunc, Partitioner partitioner) {
        return updateStateByKey(updateFunc, partitioner, null);
    }

    public <W> JavaPairDStream<K, Tuple2<Iterable<V>, Iterable<W>>> cogroup(JavaPairDStream<K, W> other) {
        return cogroup(other, usual());
    }

    public <W> JavaPairDStream<K, Tuple2<Iterable<V>, Iterable<W>>> cogroup(
            JavaPairDStream<K, W> other, int numPartitions) {
        return cogroup(other, new HashPartitioner(numPartitions));
    }

    public <W> JavaPairDStream<K, Tuple2<Iterable<V>, Iterable<W>>> cogroup(
            JavaPairDStream<K, W> other, Partitioner partitioner) {
        return transformWithToPair(other, (own, theirs, time) -> own.cogroup(theirs, partitioner));
    }

    public <W> JavaPairDStream<K, Tuple2<V, W>> join(JavaPairDStream<K, W> other) { return join(other, usual()); }

    public <W> JavaPairDStream<K, Tuple2<V, W>> join(JavaPairDStream<K, W> other, int numPartitions) {
        return join(other, new HashPartitioner(numPartitions));
    }

    public <W> JavaPairDStream<K, Tuple2<V, W>> join(JavaPairDStream<K, W> other, Partitioner partitioner) {
        return transformWithToPair(other, (own, theirs, time) -> own.join(theirs, partitioner));
    }

    public <W> JavaPairDStream<K, Tuple2<V, Optional<W>>> leftOuterJoin(JavaPairDStream<K, W> other) {
        return leftOuterJoin(other, usual());
    }

    public <W> JavaPairDStream<K, Tuple2<V, Optional<W>>> leftOuterJoin(
            JavaPairDStream<K, W> other, int numPartitions) {
        return leftOuterJoin(other, new HashPartitioner(numPartitions));
    }

    public <W> JavaPairDStream<K, Tuple2<V, Optional<W>>> leftOuterJoin(
            JavaPairDStream<K, W> other, Partitioner partitioner) {
        return transformWithToPair(other, (own, theirs, time) -> own.leftOuterJoin(theirs, partitioner));
    }

    public <W> JavaPairDStream<K, Tuple2<Optional<V>, W>> rightOuterJoin(JavaPairDStream<K, W> other) {
        return rightOuterJoin(other, usual());
    }

    public <W> JavaPairDStream<K, Tuple2<Optional<V>, W>> rightOuterJoin(
            JavaPairDStream<K, W> other, int numPartitions) {
        return rightOuterJoin(other, new HashPartitioner(numPartitions));
    }

    public <W> JavaPairDStream<K, Tuple2<Optional<V>, W>> rightOuterJoin(
            JavaPairDStream<K, W> other, Partitioner partitioner) {
        return transformWithToPair(other, (own, theirs, time) -> own.rightOuterJoin(theirs, partitioner));
    }

    public <W> JavaPairDStream<K, Tuple2<Optional<V>, Optional<W>>> fullOuterJoin(JavaPairDStream<K, W> other) {
        return fullOuterJoin(other, usual());
    }

    public <W> JavaPairDStream<K, Tuple2<Optional<V>, Optional<W>>> fullOuterJoin(
            JavaPairDStream<K, W> other, int numPartitions) {
        return fullOuterJoin(other, new HashPartitioner(numPartitions));
    }

    public <W> JavaPairDStream<K, Tuple2<Optional<V>, Optional<W>>> fullOuterJoin(
            JavaPairDStream<K, W> other, Partitioner partitioner) {
        return transformWithToPair(other, (own, theirs, time) -> own.fullOuterJoin(theirs, partitioner));
    }

    private Partitioner usual() { return new HashPartitioner(stream.context().sparkContext().defaultParallelism()); }
}
