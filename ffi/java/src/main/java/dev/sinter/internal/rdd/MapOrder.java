package dev.sinter.internal.rdd;

import dev.sinter.Tuple2;
import dev.sinter.internal.Murmur;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.ToIntFunction;
import java.util.stream.Collectors;

/** Maps that list their entries as the Scala maps do which Spark's actions give. */
public final class MapOrder {
    private static final int MOST_UNHASHED = 4, BITS = 5;

    private MapOrder() {}

    /** As a mutable map: by bucket, and within one by hash. */
    public static <K, V> Map<K, V> ofTable(List<Tuple2<K, V>> pairs) {
        int mask = Math.max(16, Integer.highestOneBit((int) ((pairs.size() + 1) / 0.75) - 1) << 1) - 1;
        ToIntFunction<Tuple2<K, V>> hash = pair -> Murmur.element(pair._1) ^ Murmur.element(pair._1) >>> 16;
        Map<K, V> map = new LinkedHashMap<>();
        pairs.stream()
                .sorted(Comparator.<Tuple2<K, V>>comparingInt(pair -> hash.applyAsInt(pair) & mask)
                        .thenComparingInt(hash))
                .forEachOrdered(pair -> map.put(pair._1, pair._2));
        return map;
    }

    /** As an immutable map: a trie of hashes, each of whose nodes lists its own entries before its children's. */
    public static <K, V> Map<K, V> ofTrie(List<Tuple2<K, V>> pairs) {
        Map<K, V> map = new LinkedHashMap<>();
        walk(pairs, pairs.size() <= MOST_UNHASHED ? Integer.SIZE : 0, map);
        return map;
    }

    private static <K, V> void walk(List<Tuple2<K, V>> pairs, int shift, Map<K, V> out) {
        if (shift >= Integer.SIZE || pairs.size() == 1) {
            pairs.forEach(pair -> out.put(pair._1, pair._2));
            return;
        }
        pairs.stream()
                .collect(Collectors.groupingBy(
                        pair -> spread(Murmur.element(pair._1)) >>> shift & (1 << BITS) - 1,
                        TreeMap::new,
                        Collectors.toList()))
                .values()
                .stream()
                .sorted(Comparator.comparing(branch -> branch.size() > 1))
                .forEachOrdered(branch -> walk(branch, shift + BITS, out));
    }

    private static int spread(int hash) {
        hash += ~(hash << 9);
        hash ^= hash >>> 14;
        hash += hash << 4;
        return hash ^ hash >>> 10;
    }
}
