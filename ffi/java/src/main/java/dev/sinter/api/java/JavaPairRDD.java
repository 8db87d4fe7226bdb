package dev.sinter.api.java;

import dev.sinter.HashPartitioner;
import dev.sinter.Partitioner;
import dev.sinter.RangePartitioner;
import dev.sinter.Tuple2;
import dev.sinter.Tuple3;
import dev.sinter.Tuple4;
import dev.sinter.api.java.function.FlatMapFunction;
import dev.sinter.api.java.function.Function;
import dev.sinter.api.java.function.Function2;
import dev.sinter.internal.Copies;
import dev.sinter.internal.Iterators;
import dev.sinter.internal.rdd.MapOrder;
import dev.sinter.internal.rdd.Sampling;
import dev.sinter.internal.rdd.Shuffles;
import dev.sinter.internal.rdd.Steps;
import dev.sinter.partial.BoundedDouble;
import dev.sinter.partial.PartialResult;
import dev.sinter.rdd.RDD;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.stream.Stream;

/** An RDD of keys and values. */
public class JavaPairRDD<K, V> implements JavaRDDLike<Tuple2<K, V>, JavaPairRDD<K, V>> {
    private final RDD<Tuple2<K, V>> rdd;

    public JavaPairRDD(RDD<Tuple2<K, V>> rdd) { this.rdd = rdd; }

    public static <K, V> JavaPairRDD<K, V> fromJavaRDD(JavaRDD<Tuple2<K, V>> rdd) {
        return new JavaPairRDD<>(rdd.rdd());
    }

    public static <K, V> JavaPairRDD<K, V> fromRDD(RDD<Tuple2<K, V>> rdd) { return new JavaPairRDD<>(rdd); }
    public static <K, V> RDD<Tuple2<K, V>> toRDD(JavaPairRDD<K, V> rdd) { return rdd.rdd; }
    @Override public RDD<Tuple2<K, V>> rdd() { return rdd; }
    @Override public JavaPairRDD<K, V> wrapRDD(RDD<Tuple2<K, V>> rdd) { return new JavaPairRDD<>(rdd); }
    @Override public String toString() { return rdd.toString(); }
    public JavaRDD<K> keys() { return map(Tuple2::_1); }
    public JavaRDD<V> values() { return map(Tuple2::_2); }

    public <U> JavaPairRDD<K, U> mapValues(Function<V, U> f) {
        return fromRDD(Steps.map(rdd, true, pair -> new Tuple2<>(pair._1, f.call(pair._2))));
    }

    public JavaPairRDD<K, V> partitionBy(Partitioner partitioner) {
        return partitioner.equals(rdd.partitionerOrNull()) ? this : fromRDD(Shuffles.partition(rdd, partitioner));
    }

    public <U> JavaPairRDD<K, U> flatMapValues(FlatMapFunction<V, U> f) {
        return fromRDD(Steps.flatMap(
                rdd, true, pair -> Iterators.map(f.call(pair._2), value -> new Tuple2<>(pair._1, value))));
    }

    // Combining.

    public JavaPairRDD<K, V> reduceByKey(Function2<V, V, V> func) { return reduceByKey(usual(), func); }

    public JavaPairRDD<K, V> reduceByKey(Function2<V, V, V> func, int numPartitions) {
        return reduceByKey(hash(numPartitions), func);
    }

    public JavaPairRDD<K, V> reduceByKey(Partitioner partitioner, Function2<V, V, V> func) {
        return combineByKey(value -> value, func, func, partitioner);
    }

    public JavaPairRDD<K, V> foldByKey(V zeroValue, Function2<V, V, V> func) {
        return foldByKey(zeroValue, usual(), func);
    }

    public JavaPairRDD<K, V> foldByKey(V zeroValue, int numPartitions, Function2<V, V, V> func) {
        return foldByKey(zeroValue, hash(numPartitions), func);
    }

    public JavaPairRDD<K, V> foldByKey(V zeroValue, Partitioner partitioner, Function2<V, V, V> func) {
        return aggregateByKey(zeroValue, partitioner, func, func);
    }

    public JavaPairRDD<K, Iterable<V>> groupByKey() { return groupByKey(usual()); }
    public JavaPairRDD<K, Iterable<V>> groupByKey(int numPartitions) { return groupByKey(hash(numPartitions)); }

    public JavaPairRDD<K, Iterable<V>> groupByKey(Partitioner partitioner) {
        Function2<Iterable<V>, V, Iterable<V>> add = (group, value) -> {
            ((List<V>) group).add(value);
            return group;
        };
        return fromRDD(Shuffles.combine(
                rdd,
                partitioner,
                new Shuffles.Combiner<>(value -> add.call(new ArrayList<>(2), value), add, null),
                false));
    }

    public <U> JavaPairRDD<K, U> aggregateByKey(U zeroValue, Function2<U, V, U> seqFunc, Function2<U, U, U> combFunc) {
        return aggregateByKey(zeroValue, usual(), seqFunc, combFunc);
    }

    public <U> JavaPairRDD<K, U> aggregateByKey(
            U zeroValue, int numPartitions, Function2<U, V, U> seqFunc, Function2<U, U, U> combFunc) {
        return aggregateByKey(zeroValue, hash(numPartitions), seqFunc, combFunc);
    }

    public <U> JavaPairRDD<K, U> aggregateByKey(
            U zeroValue, Partitioner partitioner, Function2<U, V, U> seqFunc, Function2<U, U, U> combFunc) {
        return combineByKey(value -> seqFunc.call(Copies.of(zeroValue), value), seqFunc, combFunc, partitioner);
    }

    public <C> JavaPairRDD<K, C> combineByKey(
            Function<V, C> createCombiner, Function2<C, V, C> mergeValue, Function2<C, C, C> mergeCombiners) {
        return combineByKey(createCombiner, mergeValue, mergeCombiners, usual());
    }

    public <C> JavaPairRDD<K, C> combineByKey(
            Function<V, C> createCombiner,
            Function2<C, V, C> mergeValue,
            Function2<C, C, C> mergeCombiners,
            int numPartitions) {
        return combineByKey(createCombiner, mergeValue, mergeCombiners, hash(numPartitions));
    }

    public <C> JavaPairRDD<K, C> combineByKey(
            Function<V, C> createCombiner,
            Function2<C, V, C> mergeValue,
            Function2<C, C, C> mergeCombiners,
            Partitioner partitioner) {
        return fromRDD(Shuffles.combine(
                rdd, partitioner, new Shuffles.Combiner<>(createCombiner, mergeValue, mergeCombiners), true));
    }

    /** The counts are exact. */
    public JavaPairRDD<K, Long> countApproxDistinctByKey(double relativeSD, Partitioner partitioner) {
        return distinct().mapValues(value -> 1L).reduceByKey(partitioner, Long::sum);
    }

    public JavaPairRDD<K, Long> countApproxDistinctByKey(double relativeSD, int numPartitions) {
        return countApproxDistinctByKey(relativeSD, hash(numPartitions));
    }

    public JavaPairRDD<K, Long> countApproxDistinctByKey(double relativeSD) {
        return countApproxDistinctByKey(relativeSD, usual());
    }

    // Sorting and sampling.

    public JavaPairRDD<K, V> sortByKey() { return sortByKey(true); }
    public JavaPairRDD<K, V> sortByKey(boolean ascending) { return sortByKey(naturalOrder(), ascending); }

    public JavaPairRDD<K, V> sortByKey(boolean ascending, int numPartitions) {
        return sortByKey(naturalOrder(), ascending, numPartitions);
    }

    public JavaPairRDD<K, V> sortByKey(Comparator<K> comp) { return sortByKey(comp, true); }

    public JavaPairRDD<K, V> sortByKey(Comparator<K> comp, boolean ascending) {
        return sortByKey(comp, ascending, getNumPartitions());
    }

    public JavaPairRDD<K, V> repartitionAndSortWithinPartitions(Partitioner partitioner) {
        return repartitionAndSortWithinPartitions(partitioner, naturalOrder());
    }

    public JavaPairRDD<K, V> repartitionAndSortWithinPartitions(Partitioner partitioner, Comparator<K> comp) {
        return fromRDD(Shuffles.sort(rdd, partitioner, comp));
    }

    public JavaPairRDD<K, V> filterByRange(K lower, K upper) { return filterByRange(naturalOrder(), lower, upper); }

    public JavaPairRDD<K, V> filterByRange(Comparator<K> comp, K lower, K upper) {
        return filter(pair -> comp.compare(pair._1, lower) >= 0 && comp.compare(pair._1, upper) <= 0);
    }

    public JavaPairRDD<K, V> sampleByKey(boolean withReplacement, Map<K, Double> fractions) {
        return sampleByKey(withReplacement, fractions, new Random().nextLong());
    }

    public JavaPairRDD<K, V> sampleByKey(boolean withReplacement, Map<K, Double> fractions, long seed) {
        return fromRDD(Sampling.byKey(rdd, withReplacement, fractions, seed));
    }

    public JavaPairRDD<K, V> sampleByKeyExact(boolean withReplacement, Map<K, Double> fractions) {
        return sampleByKeyExact(withReplacement, fractions, new Random().nextLong());
    }

    public JavaPairRDD<K, V> sortByKey(Comparator<K> comp, boolean ascending, int numPartitions) {
        return repartitionAndSortWithinPartitions(
                new RangePartitioner<>(numPartitions, rdd, ascending, comp), ascending ? comp : comp.reversed());
    }

    public JavaPairRDD<K, V> sampleByKeyExact(boolean withReplacement, Map<K, Double> fractions, long seed) {
        Map<K, Double> own = new HashMap<>(fractions);
        return groupByKey().flatMapToPair(group -> {
            List<V> values = (List<V>) group._2;
            int count = (int) Math.ceil(values.size() * Sampling.fraction(own, group._1));
            List<V> drawn =
                    Sampling.draw(values, withReplacement, count, new Random(seed + Objects.hashCode(group._1)));
            return Iterators.map(drawn.iterator(), value -> new Tuple2<>(group._1, value));
        });
    }

    // Joining.

    public <W> JavaPairRDD<K, Tuple2<V, W>> join(JavaPairRDD<K, W> other) { return join(other, usual(other)); }

    public <W> JavaPairRDD<K, Tuple2<V, W>> join(JavaPairRDD<K, W> other, int numPartitions) {
        return join(other, hash(numPartitions));
    }

    public <W> JavaPairRDD<K, Tuple2<V, W>> join(JavaPairRDD<K, W> other, Partitioner partitioner) {
        return joined(other, partitioner, false, false);
    }

    public <W> JavaPairRDD<K, Tuple2<V, Optional<W>>> leftOuterJoin(JavaPairRDD<K, W> other) {
        return leftOuterJoin(other, usual(other));
    }

    public <W> JavaPairRDD<K, Tuple2<V, Optional<W>>> leftOuterJoin(JavaPairRDD<K, W> other, int numPartitions) {
        return leftOuterJoin(other, hash(numPartitions));
    }

    public <W> JavaPairRDD<K, Tuple2<V, Optional<W>>> leftOuterJoin(JavaPairRDD<K, W> other, Partitioner partitioner) {
        return joined(other, partitioner, false, true);
    }

    public <W> JavaPairRDD<K, Tuple2<Optional<V>, W>> rightOuterJoin(JavaPairRDD<K, W> other) {
        return rightOuterJoin(other, usual(other));
    }

    public <W> JavaPairRDD<K, Tuple2<Optional<V>, W>> rightOuterJoin(JavaPairRDD<K, W> other, int numPartitions) {
        return rightOuterJoin(other, hash(numPartitions));
    }

    public <W> JavaPairRDD<K, Tuple2<Optional<V>, W>> rightOuterJoin(JavaPairRDD<K, W> other, Partitioner partitioner) {
        return joined(other, partitioner, true, false);
    }

    public <W> JavaPairRDD<K, Tuple2<Optional<V>, Optional<W>>> fullOuterJoin(JavaPairRDD<K, W> other) {
        return fullOuterJoin(other, usual(other));
    }

    public <W> JavaPairRDD<K, Tuple2<Optional<V>, Optional<W>>> fullOuterJoin(
            JavaPairRDD<K, W> other, int numPartitions) {
        return fullOuterJoin(other, hash(numPartitions));
    }

    public <W> JavaPairRDD<K, Tuple2<Optional<V>, Optional<W>>> fullOuterJoin(
            JavaPairRDD<K, W> other, Partitioner partitioner) {
        return joined(other, partitioner, true, true);
    }

    public <W> JavaPairRDD<K, V> subtractByKey(JavaPairRDD<K, W> other) {
        return subtractByKey(other, partitioner().orElse(hash(getNumPartitions())));
    }

    public <W> JavaPairRDD<K, V> subtractByKey(JavaPairRDD<K, W> other, int numPartitions) {
        return subtractByKey(other, hash(numPartitions));
    }

    /** Keys come out in the order of a {@link HashMap}, as in Spark. */
    public <W> JavaPairRDD<K, V> subtractByKey(JavaPairRDD<K, W> other, Partitioner partitioner) {
        RDD<Tuple2<K, V>> kept =
                Steps.zipPartitions(partitionBy(partitioner).rdd, other.partitionBy(partitioner).rdd, (own, others) -> {
                    Map<K, List<Tuple2<K, V>>> groups = new HashMap<>();
                    own.forEachRemaining(pair -> groups.computeIfAbsent(pair._1, key -> new ArrayList<>(1))
                            .add(pair));
                    others.forEachRemaining(pair -> groups.remove(pair._1));
                    return Iterators.flatMap(groups.values().iterator(), List::iterator);
                });
        return fromRDD(new RDD<>("SubtractedRDD", List.of(kept), partitioner, kept::iterator));
    }

    public <W> JavaPairRDD<K, Tuple2<Iterable<V>, Iterable<W>>> groupWith(JavaPairRDD<K, W> other) {
        return cogroup(other);
    }

    public <W> JavaPairRDD<K, Tuple2<Iterable<V>, Iterable<W>>> cogroup(JavaPairRDD<K, W> other) {
        return cogroup(other, usual(other));
    }

    public <W> JavaPairRDD<K, Tuple2<Iterable<V>, Iterable<W>>> cogroup(JavaPairRDD<K, W> other, int numPartitions) {
        return cogroup(other, hash(numPartitions));
    }

    public <W> JavaPairRDD<K, Tuple2<Iterable<V>, Iterable<W>>> cogroup(
            JavaPairRDD<K, W> other, Partitioner partitioner) {
        return grouped(partitioner, other);
    }

    public <A, B> JavaPairRDD<K, Tuple3<Iterable<V>, Iterable<A>, Iterable<B>>> groupWith(
            JavaPairRDD<K, A> a, JavaPairRDD<K, B> b) {
        return cogroup(a, b);
    }

    public <A, B> JavaPairRDD<K, Tuple3<Iterable<V>, Iterable<A>, Iterable<B>>> cogroup(
            JavaPairRDD<K, A> a, JavaPairRDD<K, B> b) {
        return cogroup(a, b, usual(a, b));
    }

    public <A, B> JavaPairRDD<K, Tuple3<Iterable<V>, Iterable<A>, Iterable<B>>> cogroup(
            JavaPairRDD<K, A> a, JavaPairRDD<K, B> b, int numPartitions) {
        return cogroup(a, b, hash(numPartitions));
    }

    public <A, B> JavaPairRDD<K, Tuple3<Iterable<V>, Iterable<A>, Iterable<B>>> cogroup(
            JavaPairRDD<K, A> a, JavaPairRDD<K, B> b, Partitioner partitioner) {
        return grouped(partitioner, a, b);
    }

    public <A, B, C> JavaPairRDD<K, Tuple4<Iterable<V>, Iterable<A>, Iterable<B>, Iterable<C>>> groupWith(
            JavaPairRDD<K, A> a, JavaPairRDD<K, B> b, JavaPairRDD<K, C> c) {
        return cogroup(a, b, c);
    }

    public <A, B, C> JavaPairRDD<K, Tuple4<Iterable<V>, Iterable<A>, Iterable<B>, Iterable<C>>> cogroup(
            JavaPairRDD<K, A> a, JavaPairRDD<K, B> b, JavaPairRDD<K, C> c) {
        return cogroup(a, b, c, usual(a, b, c));
    }

    public <A, B, C> JavaPairRDD<K, Tuple4<Iterable<V>, Iterable<A>, Iterable<B>, Iterable<C>>> cogroup(
            JavaPairRDD<K, A> a, JavaPairRDD<K, B> b, JavaPairRDD<K, C> c, int numPartitions) {
        return cogroup(a, b, c, hash(numPartitions));
    }

    public <A, B, C> JavaPairRDD<K, Tuple4<Iterable<V>, Iterable<A>, Iterable<B>, Iterable<C>>> cogroup(
            JavaPairRDD<K, A> a, JavaPairRDD<K, B> b, JavaPairRDD<K, C> c, Partitioner partitioner) {
        return grouped(partitioner, a, b, c);
    }

    // Actions.

    public Map<K, Long> countByKey() {
        return MapOrder.ofTrie(mapValues(value -> 1L).reduceByKey(Long::sum).collect());
    }

    public Map<K, V> reduceByKeyLocally(Function2<V, V, V> func) {
        return new HashMap<>(reduceByKey(func).collectAsMap());
    }

    public Map<K, V> collectAsMap() { return MapOrder.ofTable(collect()); }

    public PartialResult<Map<K, BoundedDouble>> countByKeyApprox(long timeout, double confidence) {
        return countByKeyApprox(timeout);
    }

    public PartialResult<Map<K, BoundedDouble>> countByKeyApprox(long timeout) {
        return new PartialResult<>(mapValues(value -> 1L)
                .reduceByKey(Long::sum)
                .mapValues(BoundedDouble::exactly)
                .collectAsMap());
    }

    public List<V> lookup(K key) {
        int[] partitions =
                partitioner().isPresent() ? new int[] {partitioner().get().getPartition(key)} : rdd.allPartitions();
        List<V> found = new ArrayList<>();
        rdd.runJob(
                        partitions,
                        partition -> Iterators.<Tuple2<K, V>>toList(
                                Iterators.filter(rdd.iterator(partition), pair -> Objects.equals(pair._1, key))))
                .forEach(pairs -> pairs.forEach(pair -> found.add(pair._2)));
        return found;
    }

    @SuppressWarnings("unchecked")
    static <T> Comparator<T> naturalOrder() { return (Comparator<T>) Comparator.naturalOrder(); }
    private static Partitioner hash(int partitions) { return new HashPartitioner(partitions); }

    private RDD<?>[] with(JavaPairRDD<?, ?>[] others) {
        return Stream.concat(Stream.of(this), Arrays.stream(others))
                .map(JavaPairRDD::rdd)
                .toArray(RDD<?>[]::new);
    }

    private Partitioner usual(JavaPairRDD<?, ?>... others) { return Shuffles.defaultPartitioner(with(others)); }

    @SuppressWarnings("unchecked")
    private <R> JavaPairRDD<K, R> grouped(Partitioner partitioner, JavaPairRDD<?, ?>... others) {
        return fromRDD(Shuffles.<K>cogroup(partitioner, with(others))).mapValues(lists -> (R)
                switch (lists.length) {
                    case 2 -> new Tuple2<>(lists[0], lists[1]);
                    case 3 -> new Tuple3<>(lists[0], lists[1], lists[2]);
                    default -> new Tuple4<>(lists[0], lists[1], lists[2], lists[3]);
                });
    }

    @SuppressWarnings("unchecked")
    private <R> JavaPairRDD<K, R> joined(
            JavaPairRDD<K, ?> other, Partitioner partitioner, boolean isLeftOptional, boolean isRightOptional) {
        return fromRDD(Steps.flatMap(Shuffles.<K>cogroup(partitioner, rdd, other.rdd), true, group -> {
            List<?> left = side(group._2[0], isLeftOptional), right = side(group._2[1], isRightOptional);
            if (left.size() == 1 && right.size() == 1)
                return Iterators.of(new Tuple2<>(group._1, (R) new Tuple2<>(left.get(0), right.get(0))));
            return Iterators.flatMap(
                    left.iterator(),
                    first -> Iterators.map(
                            right.iterator(), second -> new Tuple2<>(group._1, (R) new Tuple2<>(first, second))));
        }));
    }

    private static List<?> side(List<?> values, boolean isOptional) {
        if (!isOptional) return values;
        return values.isEmpty()
                ? List.of(Optional.empty())
                : values.stream().map(Optional::ofNullable).toList();
    }
}
