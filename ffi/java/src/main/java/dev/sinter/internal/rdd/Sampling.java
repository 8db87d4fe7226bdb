package dev.sinter.internal.rdd;

import dev.sinter.Tuple2;
import dev.sinter.internal.Iterators;
import dev.sinter.internal.Murmur;
import dev.sinter.rdd.RDD;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Random samples. Without replacement, a seed picks the values that it picks in Spark. */
public final class Sampling {
    private static final double LARGEST_FOR_GAPS = 0.4, LEAST_RANDOM = 5e-11;

    /** Marsaglia's generator, with Spark's shifts and its hash of the seed. */
    static final class XorShift extends Random {
        private long state;

        XorShift(long seed) {
            int low = hash(seed, 0x3c074a61);
            state = (long) hash(seed, low) << 32 | low & 0xffffffffL;
        }

        private static int hash(long seed, int start) {
            long bytes = Long.reverseBytes(seed);
            return Murmur.finish(Murmur.mix(Murmur.mix(start, (int) bytes), (int) (bytes >>> 32)), 8);
        }

        @Override protected int next(int bits) {
            state ^= state << 21;
            state ^= state >>> 35;
            state ^= state << 4;
            return (int) (state & (1L << bits) - 1);
        }
    }

    private Sampling() {}

    public static void checkFraction(boolean withReplacement, double fraction) {
        if (!(fraction >= 0) || !withReplacement && fraction > 1 + 1e-6) {
            throw new IllegalArgumentException(
                    "The fraction must be from 0 " + (withReplacement ? "up" : "to 1") + ", but is " + fraction + ".");
        }
    }

    /** The ends of consecutive ranges from 0 to 1, in the proportions of the weights. */
    public static double[] cuts(double[] weights) {
        double total = 0;
        for (double weight : weights) total += weight >= 0 ? weight : Double.NaN;
        if (!(total > 0))
            throw new IllegalArgumentException(
                    "Weights cannot be negative or all zero, but are " + Arrays.toString(weights) + ".");
        double[] cuts = new double[weights.length + 1];
        for (int i = 0; i < weights.length; i++) cuts[i + 1] = cuts[i] + weights[i] / total;
        return cuts;
    }

    public static <T> RDD<T> sample(RDD<T> parent, boolean withReplacement, double fraction, long seed) {
        checkFraction(withReplacement, fraction);
        long[] seeds = new Random(seed).longs(parent.getNumPartitions()).toArray();
        return parent.derive(true, partition -> {
            Random random = new XorShift(seeds[partition]);
            Iterator<T> values = parent.iterator(partition);
            if (withReplacement)
                return Iterators.flatMap(values, value -> Collections.nCopies(poisson(random, fraction), value)
                        .iterator());
            if (fraction == 0 || fraction > LARGEST_FOR_GAPS)
                return Iterators.filter(values, value -> fraction > 0 && random.nextDouble() <= fraction);
            int[] gap = {gap(random, fraction)};
            return Iterators.filter(values, value -> {
                if (gap[0]-- > 0) return false;
                gap[0] = gap(random, fraction);
                return true;
            });
        });
    }

    public static <T> List<RDD<T>> split(RDD<T> parent, double[] weights, long seed) {
        double[] cuts = cuts(weights);
        return IntStream.range(0, weights.length)
                .mapToObj(i -> parent.<T>derive(true, partition -> {
                    Random random = new XorShift(seed + partition);
                    return Iterators.filter(parent.iterator(partition), value -> {
                        double drawn = random.nextDouble();
                        return drawn >= cuts[i] && drawn < cuts[i + 1];
                    });
                }))
                .toList();
    }

    public static <K, V> RDD<Tuple2<K, V>> byKey(
            RDD<Tuple2<K, V>> parent, boolean withReplacement, Map<K, Double> fractions, long seed) {
        fractions.values().forEach(fraction -> checkFraction(withReplacement, fraction));
        return parent.derive(true, partition -> {
            Random random = new XorShift(seed + partition);
            return Iterators.flatMap(parent.iterator(partition), pair -> {
                double fraction = fraction(fractions, pair._1);
                return Collections.nCopies(
                                withReplacement ? poisson(random, fraction) : random.nextDouble() < fraction ? 1 : 0,
                                pair)
                        .iterator();
            });
        });
    }

    public static <K> double fraction(Map<K, Double> fractions, K key) {
        if (!fractions.containsKey(key)) throw new NoSuchElementException("key not found: " + key);
        return fractions.get(key);
    }

    /** Exactly {@code count} of the values, or without replacement as many as there are. */
    public static <T> List<T> draw(List<T> values, boolean withReplacement, int count, Random random) {
        if (withReplacement && !values.isEmpty())
            return random.ints(count, 0, values.size()).mapToObj(values::get).collect(Collectors.toList());
        List<T> shuffled = new ArrayList<>(values);
        Collections.shuffle(shuffled, random);
        return new ArrayList<>(shuffled.subList(0, Math.min(count, shuffled.size())));
    }

    private static int gap(Random random, double fraction) {
        return (int) (Math.log(Math.max(random.nextDouble(), LEAST_RANDOM)) / Math.log1p(-fraction));
    }

    private static int poisson(Random random, double mean) {
        int arrivals = 0;
        for (double time = -Math.log(1 - random.nextDouble()); time < mean; time -= Math.log(1 - random.nextDouble()))
            arrivals++;
        return arrivals;
    }
}
