package dev.sinter;

import dev.sinter.internal.Closure;
import dev.sinter.rdd.RDD;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.SplittableRandom;

/** Places keys in ranges of about one size, which it finds by sampling. */
public final class RangePartitioner<K, V> extends Partitioner implements Closure.Shared {
    private static final int SAMPLES_FOR_EACH_PARTITION = 60;

    private final Object[] bounds;
    private final Comparator<Object> order;
    private final boolean isAscending;

    private record Candidate(Object key, float weight) {}

    @SuppressWarnings("unchecked")
    public RangePartitioner(int partitions, RDD<Tuple2<K, V>> rdd, boolean ascending, Comparator<K> order) {
        this.order = (Comparator<Object>) order;
        isAscending = ascending;
        bounds = partitions <= 1 ? new Object[0] : bounds(sample(rdd, partitions), partitions);
    }

    @Override public int numPartitions() { return bounds.length + 1; }

    @Override public int getPartition(Object key) {
        int found = Arrays.binarySearch(bounds, key, order), range = found < 0 ? -found - 1 : found;
        return isAscending ? range : bounds.length - range;
    }

    @Override public int hashCode() { return Arrays.hashCode(bounds); }

    @Override public boolean equals(Object other) {
        return other instanceof RangePartitioner<?, ?> that
                && isAscending == that.isAscending
                && order.equals(that.order)
                && Arrays.equals(bounds, that.bounds);
    }

    private List<Candidate> sample(RDD<Tuple2<K, V>> rdd, int partitions) {
        int size = (int) Math.ceil((double) SAMPLES_FOR_EACH_PARTITION * partitions / rdd.getNumPartitions());
        List<Candidate> all = new ArrayList<>();
        rdd.runJob(rdd.allPartitions(), partition -> {
                    List<Object> kept = new ArrayList<>();
                    long[] seen = {0};
                    SplittableRandom random = new SplittableRandom(partition);
                    rdd.feed(partition, pair -> {
                        long place = ++seen[0] <= size ? -1 : (long) (random.nextDouble() * seen[0]);
                        if (place < 0) kept.add(pair._1);
                        else if (place < size) kept.set((int) place, pair._1);
                    });
                    return kept.stream()
                            .map(key -> new Candidate(key, (float) seen[0] / kept.size()))
                            .toList();
                })
                .forEach(all::addAll);
        return all;
    }

    private Object[] bounds(List<Candidate> candidates, int partitions) {
        candidates.sort(Comparator.comparing(Candidate::key, order));
        int wanted = Math.min(partitions, candidates.size());
        double step = candidates.stream().mapToDouble(Candidate::weight).sum() / wanted, target = step, passed = 0;
        List<Object> found = new ArrayList<>();
        for (Candidate candidate : candidates) {
            passed += candidate.weight;
            if (found.size() < wanted - 1
                    && passed >= target
                    && (found.isEmpty() || order.compare(candidate.key, found.get(found.size() - 1)) > 0)) {
                found.add(candidate.key);
                target += step;
            }
        }
        return found.toArray();
    }
}
