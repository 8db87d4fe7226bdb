package dev.sinter.api.java;

import dev.sinter.HashPartitioner;
import dev.sinter.Partition;
import dev.sinter.Partitioner;
import dev.sinter.SparkContext;
import dev.sinter.TaskContext;
import dev.sinter.Tuple2;
import dev.sinter.api.java.function.DoubleFlatMapFunction;
import dev.sinter.api.java.function.DoubleFunction;
import dev.sinter.api.java.function.FlatMapFunction;
import dev.sinter.api.java.function.FlatMapFunction2;
import dev.sinter.api.java.function.Function;
import dev.sinter.api.java.function.Function2;
import dev.sinter.api.java.function.PairFlatMapFunction;
import dev.sinter.api.java.function.PairFunction;
import dev.sinter.api.java.function.VoidFunction;
import dev.sinter.internal.Closure;
import dev.sinter.internal.Copies;
import dev.sinter.internal.Errors;
import dev.sinter.internal.Iterators;
import dev.sinter.internal.rdd.Sampling;
import dev.sinter.internal.rdd.Shuffles;
import dev.sinter.internal.rdd.Steps;
import dev.sinter.internal.rdd.TextFiles;
import dev.sinter.partial.BoundedDouble;
import dev.sinter.partial.PartialResult;
import dev.sinter.rdd.RDD;
import dev.sinter.storage.StorageLevel;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** The operations that all kinds of RDD share. */
public interface JavaRDDLike<T, This extends JavaRDDLike<T, This>> extends Serializable {
    RDD<T> rdd();
    This wrapRDD(RDD<T> rdd);

    default SparkContext context() { return rdd().context(); }
    default int id() { return rdd().id(); }
    default String name() { return rdd().name(); }
    default int getNumPartitions() { return rdd().getNumPartitions(); }
    default List<Partition> partitions() { return List.of(rdd().partitions()); }
    default Optional<Partitioner> partitioner() { return Optional.ofNullable(rdd().partitionerOrNull()); }
    default StorageLevel getStorageLevel() { return rdd().getStorageLevel(); }
    default String toDebugString() { return rdd().toDebugString(); }
    default void checkpoint() { rdd().checkpoint(); }
    default boolean isCheckpointed() { return rdd().isCheckpointed(); }

    default Optional<String> getCheckpointFile() {
        return Optional.ofNullable(rdd().getCheckpointFile().getOrElse(() -> null));
    }

    // Transformations that keep the kind of RDD.

    default This setName(String name) { return wrapRDD(rdd().setName(name)); }
    default This cache() { return wrapRDD(rdd().cache()); }
    default This persist(StorageLevel newLevel) { return wrapRDD(rdd().persist(newLevel)); }
    default This unpersist() { return unpersist(false); }
    default This unpersist(boolean blocking) { return wrapRDD(rdd().unpersist(blocking)); }
    default This filter(Function<T, Boolean> f) { return wrapRDD(Steps.filter(rdd(), f)); }
    default This coalesce(int numPartitions) { return coalesce(numPartitions, false); }

    default This coalesce(int numPartitions, boolean shuffle) {
        return wrapRDD(Steps.coalesce(rdd(), numPartitions, shuffle));
    }

    default This repartition(int numPartitions) { return coalesce(numPartitions, true); }

    default This sample(boolean withReplacement, double fraction) {
        return sample(withReplacement, fraction, new Random().nextLong());
    }

    default This sample(boolean withReplacement, double fraction, long seed) {
        return wrapRDD(Sampling.sample(rdd(), withReplacement, fraction, seed));
    }

    default This union(This other) { return wrapRDD(Steps.union(context(), List.of(rdd(), other.rdd()))); }
    default This distinct() { return distinct(getNumPartitions()); }

    default This distinct(int numPartitions) {
        return wrapRDD(asKeys().reduceByKey((first, second) -> first, numPartitions)
                .keys()
                .rdd());
    }

    default This subtract(This other) { return subtract(other, getNumPartitions()); }
    default This subtract(This other, int numPartitions) { return subtract(other, new HashPartitioner(numPartitions)); }

    default This subtract(This other, Partitioner partitioner) {
        return wrapRDD(asKeys().subtractByKey(((JavaRDDLike<T, This>) other).asKeys(), partitioner)
                .keys()
                .rdd());
    }

    default This intersection(This other) {
        return wrapRDD(asKeys().cogroup(((JavaRDDLike<T, This>) other).asKeys())
                .filter(both ->
                        both._2._1.iterator().hasNext() && both._2._2.iterator().hasNext())
                .keys()
                .rdd());
    }

    // Transformations to other kinds.

    default <R> JavaRDD<R> map(Function<T, R> f) { return new JavaRDD<>(Steps.map(rdd(), false, f)); }

    default <K2, V2> JavaPairRDD<K2, V2> mapToPair(PairFunction<T, K2, V2> f) {
        return new JavaPairRDD<>(Steps.mapToPair(rdd(), f));
    }

    default <R> JavaDoubleRDD mapToDouble(DoubleFunction<T> f) { return new JavaDoubleRDD(map(f::call).rdd()); }
    default <U> JavaRDD<U> flatMap(FlatMapFunction<T, U> f) { return new JavaRDD<>(Steps.flatMap(rdd(), false, f)); }

    default <K2, V2> JavaPairRDD<K2, V2> flatMapToPair(PairFlatMapFunction<T, K2, V2> f) {
        return new JavaPairRDD<>(flatMap(f::call).rdd());
    }

    default JavaDoubleRDD flatMapToDouble(DoubleFlatMapFunction<T> f) {
        return new JavaDoubleRDD(flatMap(f::call).rdd());
    }

    default <U> JavaRDD<U> mapPartitions(FlatMapFunction<Iterator<T>, U> f) { return mapPartitions(f, false); }

    default JavaDoubleRDD mapPartitionsToDouble(DoubleFlatMapFunction<Iterator<T>> f) {
        return mapPartitionsToDouble(f, false);
    }

    default <K2, V2> JavaPairRDD<K2, V2> mapPartitionsToPair(PairFlatMapFunction<Iterator<T>, K2, V2> f) {
        return mapPartitionsToPair(f, false);
    }

    default JavaRDD<List<T>> glom() { return mapPartitions(values -> Iterators.of(Iterators.<T>toList(values))); }

    default <U> JavaPairRDD<U, T> keyBy(Function<T, U> f) {
        return mapToPair(value -> new Tuple2<>(f.call(value), value));
    }

    default <U> JavaPairRDD<U, Iterable<T>> groupBy(Function<T, U> f) {
        return keyBy(f).groupByKey(Shuffles.defaultPartitioner(rdd()));
    }

    default <U> JavaPairRDD<U, Iterable<T>> groupBy(Function<T, U> f, int numPartitions) {
        return keyBy(f).groupByKey(numPartitions);
    }

    default <U> JavaPairRDD<T, U> cartesian(JavaRDDLike<U, ?> other) {
        return new JavaPairRDD<>(Steps.cartesian(rdd(), other.rdd()));
    }

    default <U> JavaPairRDD<T, U> zip(JavaRDDLike<U, ?> other) {
        return new JavaPairRDD<>(Steps.zip(rdd(), other.rdd()));
    }

    default JavaRDD<String> pipe(String command) { return pipe(List.of(command.trim().split("\\s+"))); }
    default JavaRDD<String> pipe(List<String> command) { return pipe(command, Map.of()); }

    default JavaRDD<String> pipe(List<String> command, Map<String, String> env) {
        return new JavaRDD<>(Steps.pipe(rdd(), command, env));
    }

    default <U> JavaRDD<U> mapPartitions(FlatMapFunction<Iterator<T>, U> f, boolean preservesPartitioning) {
        return mapPartitionsWithIndex((index, values) -> f.call(values), preservesPartitioning);
    }

    default JavaDoubleRDD mapPartitionsToDouble(DoubleFlatMapFunction<Iterator<T>> f, boolean preservesPartitioning) {
        return new JavaDoubleRDD(mapPartitions(f::call, preservesPartitioning).rdd());
    }

    default <K2, V2> JavaPairRDD<K2, V2> mapPartitionsToPair(
            PairFlatMapFunction<Iterator<T>, K2, V2> f, boolean preservesPartitioning) {
        return new JavaPairRDD<>(mapPartitions(f::call, preservesPartitioning).rdd());
    }

    default <R> JavaRDD<R> mapPartitionsWithIndex(
            Function2<Integer, Iterator<T>, Iterator<R>> f, boolean preservesPartitioning) {
        return new JavaRDD<>(Steps.mapPartitions(rdd(), preservesPartitioning, f));
    }

    default <U, V> JavaRDD<V> zipPartitions(JavaRDDLike<U, ?> other, FlatMapFunction2<Iterator<T>, Iterator<U>, V> f) {
        return new JavaRDD<>(Steps.zipPartitions(rdd(), other.rdd(), f));
    }

    default JavaPairRDD<T, Long> zipWithUniqueId() {
        return new JavaPairRDD<>(
                Steps.number(rdd(), LongStream.range(0, getNumPartitions()).toArray(), getNumPartitions()));
    }

    default JavaPairRDD<T, Long> zipWithIndex() {
        long[] starts = new long[getNumPartitions()];
        List<Long> counts = counts(IntStream.range(0, starts.length - 1).toArray());
        for (int i = 1; i < starts.length; i++) starts[i] = starts[i - 1] + counts.get(i - 1);
        return new JavaPairRDD<>(Steps.number(rdd(), starts, 1));
    }

    // Actions.

    default long count() { return counts(rdd().allPartitions()).stream().mapToLong(Long::longValue).sum(); }
    default boolean isEmpty() { return take(1).isEmpty(); }

    default List<T> collect() {
        return Iterators.toList(Iterators.flatMap(
                Arrays.asList(collectPartitions(rdd().allPartitions())).iterator(), List::iterator));
    }

    default Iterator<T> toLocalIterator() {
        return Iterators.flatMap(
                Iterators.range(0, getNumPartitions()), index -> collectPartitions(new int[] {index})[0].iterator());
    }

    default T fold(T zeroValue, Function2<T, T, T> f) { return aggregate(zeroValue, f, f); }
    default T treeReduce(Function2<T, T, T> f) { return reduce(f); }
    default T treeReduce(Function2<T, T, T> f, int depth) { return reduce(f); }

    default <U> U treeAggregate(U zeroValue, Function2<U, T, U> seqOp, Function2<U, U, U> combOp) {
        return aggregate(zeroValue, seqOp, combOp);
    }

    default <U> U treeAggregate(U zeroValue, Function2<U, T, U> seqOp, Function2<U, U, U> combOp, int depth) {
        return aggregate(zeroValue, seqOp, combOp);
    }

    default T max(Comparator<T> comp) { return reduce((a, b) -> comp.compare(a, b) >= 0 ? a : b); }
    default T min(Comparator<T> comp) { return reduce((a, b) -> comp.compare(a, b) <= 0 ? a : b); }
    default List<T> top(int num) { return top(num, JavaPairRDD.naturalOrder()); }
    default List<T> top(int num, Comparator<T> comp) { return takeOrdered(num, comp.reversed()); }
    default List<T> takeOrdered(int num) { return takeOrdered(num, JavaPairRDD.naturalOrder()); }

    default List<T> takeSample(boolean withReplacement, int num) {
        return takeSample(withReplacement, num, new Random().nextLong());
    }

    default Map<T, Long> countByValue() { return asKeys().countByKey(); }
    default void saveAsTextFile(String path) { TextFiles.saveLines(rdd(), path); }
    default void saveAsObjectFile(String path) { TextFiles.saveObjects(rdd(), path); }
    default JavaFutureAction<Long> countAsync() { return JavaFutureAction.start(this::count); }
    default JavaFutureAction<List<T>> collectAsync() { return JavaFutureAction.start(this::collect); }
    default JavaFutureAction<List<T>> takeAsync(int num) { return JavaFutureAction.start(() -> take(num)); }

    default JavaFutureAction<Void> foreachAsync(VoidFunction<T> f) {
        return JavaFutureAction.start(Executors.callable(() -> foreach(f), null));
    }

    default JavaFutureAction<Void> foreachPartitionAsync(VoidFunction<Iterator<T>> f) {
        return JavaFutureAction.start(Executors.callable(() -> foreachPartition(f), null));
    }

    default PartialResult<BoundedDouble> countApprox(long timeout) {
        return new PartialResult<>(BoundedDouble.exactly(count()));
    }

    default PartialResult<BoundedDouble> countApprox(long timeout, double confidence) { return countApprox(timeout); }

    default PartialResult<Map<T, BoundedDouble>> countByValueApprox(long timeout) {
        return asKeys().countByKeyApprox(timeout);
    }

    default PartialResult<Map<T, BoundedDouble>> countByValueApprox(long timeout, double confidence) {
        return countByValueApprox(timeout);
    }

    /** Only within a task. */
    default Iterator<T> iterator(Partition split, TaskContext taskContext) {
        return Iterators.apply(rdd()::iterator, split.index());
    }

    /** The count is exact. */
    default long countApproxDistinct(double relativeSD) { return distinct().count(); }

    default <U> U treeAggregate(
            U zeroValue,
            Function2<U, T, U> seqOp,
            Function2<U, U, U> combOp,
            int depth,
            boolean finalAggregateOnExecutor) {
        return aggregate(zeroValue, seqOp, combOp);
    }

    default T first() {
        List<T> first = take(1);
        if (first.isEmpty()) throw new UnsupportedOperationException("empty collection");
        return first.get(0);
    }

    @SuppressWarnings("unchecked")
    default List<T>[] collectPartitions(int[] partitionIds) {
        return rdd().runJob(partitionIds, partition -> {
                    List<T> values = new ArrayList<>();
                    rdd().feed(partition, values::add);
                    return Arrays.asList(Copies.ofAll(values.toArray()));
                })
                .toArray(List[]::new);
    }

    /** Tries one partition first, and then four times as many as it has tried. */
    default List<T> take(int num) {
        List<T> taken = new ArrayList<>();
        for (int tried = 0; taken.size() < num && tried < getNumPartitions(); ) {
            int wanted = num - taken.size(), end = (int) Math.min(getNumPartitions(), Math.max(1, 5L * tried));
            rdd().runJob(
                            IntStream.range(tried, end).toArray(),
                            partition -> Iterators.take(rdd().iterator(partition), wanted))
                    .forEach(taken::addAll);
            tried = end;
        }
        return Iterators.take(taken.iterator(), num);
    }

    default List<T> takeOrdered(int num, Comparator<T> comp) {
        List<T> best = new ArrayList<>();
        rdd().runJob(values -> {
                    List<T> kept = new ArrayList<>();
                    while (values.hasNext()) {
                        kept.add(values.next());
                        if (kept.size() > 2L * num + 1024) kept = least(kept, num, comp);
                    }
                    return least(kept, num, comp);
                })
                .forEach(best::addAll);
        return least(best, num, comp);
    }

    default List<T> takeSample(boolean withReplacement, int num, long seed) {
        if (num < 0) throw new IllegalArgumentException("Negative number of elements requested");
        Random random = new Random(seed);
        long count = count();
        double fraction = (2.0 * num + 100) / count;
        List<T> candidates = fraction >= 1 ? collect() : List.of();
        while (fraction < 1 && candidates.size() < num)
            candidates = sample(withReplacement, fraction, random.nextLong()).collect();
        return Sampling.draw(candidates, withReplacement && fraction >= 1, num, random);
    }

    default T reduce(Function2<T, T, T> f) {
        Closure<Function2<T, T, T>> closure = new Closure<>(f);
        List<T> partials = new ArrayList<>();
        rdd().runJob(rdd().allPartitions(), partition -> {
                    Function2<T, T, T> own = closure.forTask();
                    List<T> total = new ArrayList<>(1);
                    rdd().feed(partition, value -> {
                        if (total.isEmpty()) total.add(value);
                        else total.set(0, own.call(total.get(0), value));
                    });
                    return Copies.of(total);
                })
                .forEach(partials::addAll);
        if (partials.isEmpty()) throw new UnsupportedOperationException("empty collection");
        return foldLeft(partials.get(0), partials.subList(1, partials.size()), f);
    }

    default <U> U aggregate(U zeroValue, Function2<U, T, U> seqOp, Function2<U, U, U> combOp) {
        Closure<Function2<U, T, U>> closure = new Closure<>(seqOp);
        return foldLeft(
                Copies.of(zeroValue),
                rdd().runJob(rdd().allPartitions(), partition -> {
                    Function2<U, T, U> own = closure.forTask();
                    List<U> total = new ArrayList<>(Collections.singleton(Copies.of(zeroValue)));
                    rdd().feed(partition, value -> total.set(0, own.call(total.get(0), value)));
                    return total.get(0);
                }),
                combOp);
    }

    default void foreach(VoidFunction<T> f) {
        Closure<VoidFunction<T>> closure = new Closure<>(f);
        rdd().runJob(rdd().allPartitions(), partition -> {
            rdd().feed(partition, closure.forTask()::call);
            return null;
        });
    }

    default void foreachPartition(VoidFunction<Iterator<T>> f) {
        Closure<VoidFunction<Iterator<T>>> closure = new Closure<>(f);
        rdd().runJob(values -> {
            closure.forTask().call(values);
            return null;
        });
    }

    private JavaPairRDD<T, Object> asKeys() { return mapToPair(value -> new Tuple2<>(value, null)); }

    private List<Long> counts(int[] partitions) {
        return rdd().runJob(partitions, partition -> {
            long[] count = {0};
            rdd().feed(partition, value -> count[0]++);
            return count[0];
        });
    }

    private static <T> List<T> least(List<T> values, int count, Comparator<T> order) {
        values.sort(order);
        return Iterators.take(values.iterator(), count);
    }

    private static <U> U foldLeft(U start, List<U> values, Function2<U, U, U> function) {
        try {
            for (U value : values) start = function.call(start, value);
            return start;
        } catch (Exception e) {
            throw Errors.raise(e);
        }
    }
}
