package dev.sinter.internal.rdd;

import dev.sinter.HashPartitioner;
import dev.sinter.Partitioner;
import dev.sinter.Tuple2;
import dev.sinter.api.java.function.Function;
import dev.sinter.api.java.function.Function2;
import dev.sinter.internal.Closure;
import dev.sinter.internal.Iterators;
import dev.sinter.rdd.RDD;
import java.io.Serializable;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.function.IntFunction;

/** Wide dependencies. Hashing, comparing and combining stay in Java; the chunks between the stages are native blocks. */
public final class Shuffles {
    /** The three functions of {@code combineByKey}. */
    public record Combiner<V, C>(Function<V, C> create, Function2<C, V, C> add, Function2<C, C, C> merge)
            implements Serializable {}

    private interface PairSink<K, V> {
        void accept(K key, V value) throws Exception;
    }

    /** Computes a partition from the pairs that were sent to it. */
    private interface Reducer<K, V, R> {
        Iterator<R> reduce(Input<K, V> input) throws Exception;
    }

    private interface Input<K, V> {
        void feed(PairSink<K, V> sink) throws Exception;
    }

    private Shuffles() {}

    /** Spark's choice: a partitioner that is there already, if it is not far too small. */
    public static Partitioner defaultPartitioner(RDD<?>... rdds) {
        int most = Arrays.stream(rdds).mapToInt(RDD::getNumPartitions).max().orElseThrow();
        int usual = rdds[0].context().conf().getInt("spark.default.parallelism", most);
        return Arrays.stream(rdds)
                .map(RDD::partitionerOrNull)
                .filter(found -> found != null && found.numPartitions() > 0)
                .max(Comparator.comparingInt(Partitioner::numPartitions))
                .filter(found -> most < 10L * found.numPartitions() || usual <= found.numPartitions())
                .orElse(new HashPartitioner(usual));
    }

    @SuppressWarnings("unchecked")
    public static <K, V> RDD<Tuple2<K, V>> partition(RDD<Tuple2<K, V>> parent, Partitioner partitioner) {
        Blocks blocks = write(parent, partitioner, partition -> pairsOf(parent, partition));
        return new RDD<>("ShuffledRDD", List.of(parent), partitioner, new Body<>() {
            @Override public Blocks blocks() { return blocks; }

            @Override public Iterator<Tuple2<K, V>> compute(int partition) {
                return Iterators.flatMap(
                        blocks.read(partition, true),
                        items -> Iterators.map(
                                Iterators.range(0, items.length / 2),
                                i -> new Tuple2<>((K) items[2 * i], (V) items[2 * i + 1])));
            }

            @Override public void feed(int partition, Sink<? super Tuple2<K, V>> sink) throws Exception {
                Shuffles.<K, V>read(blocks, partition).feed((key, value) -> sink.accept(new Tuple2<>(key, value)));
            }
        });
    }

    public static <K, V> RDD<Tuple2<K, V>> sort(
            RDD<Tuple2<K, V>> parent, Partitioner partitioner, Comparator<K> order) {
        return shuffled(parent, partitioner, partition -> pairsOf(parent, partition), (Input<K, V> input) -> {
            List<Tuple2<K, V>> pairs = new ArrayList<>();
            input.feed((key, value) -> pairs.add(new Tuple2<>(key, value)));
            return KeySort.sorted(pairs, order);
        });
    }

    public static <K, V, C> RDD<Tuple2<K, C>> combine(
            RDD<Tuple2<K, V>> parent, Partitioner partitioner, Combiner<V, C> functions, boolean isOnMapSide) {
        Closure<Combiner<V, C>> closure = new Closure<>(functions);
        Reducer<K, V, Tuple2<K, C>> ofValues = input -> {
            Combiner<V, C> own = closure.forTask();
            return fold(input, own.create, own.add);
        };
        if (partitioner.equals(parent.partitionerOrNull()))
            return parent.derive(true, partition -> ofValues.reduce(pairsOf(parent, partition)));
        if (!isOnMapSide) return shuffled(parent, partitioner, partition -> pairsOf(parent, partition), ofValues);
        return shuffled(
                parent,
                partitioner,
                partition -> sink -> {
                    Combiner<V, C> own = closure.forTask();
                    Groups<K, C> groups = new Groups<>();
                    parent.feed(partition, pair -> {
                        int slot = groups.slot(pair._1);
                        groups.set(
                                slot,
                                groups.isNew ? own.create.call(pair._2) : own.add.call(groups.get(slot), pair._2));
                    });
                    for (Iterator<Tuple2<K, C>> pairs = groups.iterator(); pairs.hasNext(); ) {
                        Tuple2<K, C> pair = pairs.next();
                        sink.accept(pair._1, pair._2);
                    }
                },
                (Input<K, C> input) -> fold(input, first -> first, closure.forTask().merge));
    }

    /** Each key, with a list of its values in each parent. */
    @SuppressWarnings({"unchecked", "rawtypes"})
    public static <K> RDD<Tuple2<K, List<?>[]>> cogroup(Partitioner partitioner, RDD<?>... parents) {
        List<RDD<Tuple2<K, Object>>> sides = new ArrayList<>();
        for (RDD parent : parents)
            sides.add(partitioner.equals(parent.partitionerOrNull()) ? parent : partition(parent, partitioner));
        return new RDD<>("CoGroupedRDD", List.copyOf(sides), partitioner, partition -> {
            Groups<K, List<?>[]> groups = new Groups<>();
            for (int i = 0; i < sides.size(); i++) {
                int side = i;
                sides.get(side).feed(partition, pair -> {
                    int slot = groups.slot(pair._1);
                    if (groups.isNew) {
                        List<?>[] lists = new List<?>[sides.size()];
                        for (int each = 0; each < lists.length; each++) lists[each] = new ArrayList<>(1);
                        groups.set(slot, lists);
                    }
                    ((List<Object>) groups.get(slot)[side]).add(pair._2);
                });
            }
            return groups.iterator();
        });
    }

    private static <K, V, C> Iterator<Tuple2<K, C>> fold(
            Input<K, V> input, Function<V, C> create, Function2<C, V, C> add) throws Exception {
        Groups<K, C> groups = new Groups<>();
        input.feed((key, value) -> {
            int slot = groups.slot(key);
            groups.set(slot, groups.isNew ? create.call(value) : add.call(groups.get(slot), value));
        });
        return groups.iterator();
    }

    private static <K, V> Input<K, V> pairsOf(RDD<Tuple2<K, V>> parent, int partition) {
        return sink -> parent.feed(partition, pair -> sink.accept(pair._1, pair._2));
    }

    private static <K, V, R> RDD<R> shuffled(
            RDD<?> parent, Partitioner partitioner, IntFunction<Input<K, V>> mapper, Reducer<K, V, R> reducer) {
        Blocks blocks = write(parent, partitioner, mapper);
        return new RDD<>("ShuffledRDD", List.of(parent), partitioner, new Body<>() {
            @Override public Blocks blocks() { return blocks; }

            @Override public Iterator<R> compute(int partition) throws Exception {
                return reducer.reduce(read(blocks, partition));
            }
        });
    }

    @SuppressWarnings("unchecked")
    private static <K, V> Input<K, V> read(Blocks blocks, int partition) {
        return sink -> {
            for (Iterator<Object[]> chunks = blocks.read(partition, true); chunks.hasNext(); ) {
                Object[] items = chunks.next();
                for (int i = 0; i < items.length; i += 2) sink.accept((K) items[i], (V) items[i + 1]);
            }
        };
    }

    private static <K, V> Blocks write(RDD<?> parent, Partitioner partitioner, IntFunction<Input<K, V>> mapper) {
        int count = partitioner.numPartitions();
        return new Blocks(
                parent.context().engine(),
                new Stage(parent, parent.allPartitions(), false, partition -> {
                    Deque<Chunk> full = new ArrayDeque<>();
                    Object[][] buckets = new Object[count][];
                    int[] sizes = new int[count];
                    mapper.apply(partition).feed((key, value) -> {
                        int bucket = partitioner.getPartition(key), size = sizes[bucket];
                        if (size == Chunk.ITEMS) {
                            full.add(new Chunk(bucket, buckets[bucket]));
                            buckets[bucket] = new Object[size];
                            size = 0;
                        } else if (size == 0 || size == buckets[bucket].length) {
                            buckets[bucket] = size == 0 ? new Object[32] : Arrays.copyOf(buckets[bucket], 4 * size);
                        }
                        buckets[bucket][size] = key;
                        buckets[bucket][size + 1] = value;
                        sizes[bucket] = size + 2;
                    });
                    for (int bucket = 0; bucket < count; bucket++) {
                        if (sizes[bucket] > 0)
                            full.add(new Chunk(bucket, Arrays.copyOf(buckets[bucket], sizes[bucket])));
                    }
                    return Iterators.until(full::poll);
                }),
                "rdd.shuffle",
                count);
    }
}
