package dev.sinter.api.java;

import dev.sinter.Tuple2;
import dev.sinter.partial.BoundedDouble;
import dev.sinter.partial.PartialResult;
import dev.sinter.rdd.RDD;
import dev.sinter.util.StatCounter;
import java.util.Arrays;
import java.util.stream.IntStream;

/** An RDD of numbers, with their statistics. */
public class JavaDoubleRDD implements JavaRDDLike<Double, JavaDoubleRDD> {
    private final RDD<Double> rdd;

    public JavaDoubleRDD(RDD<Double> rdd) { this.rdd = rdd; }
    public static JavaDoubleRDD fromRDD(RDD<Double> rdd) { return new JavaDoubleRDD(rdd); }
    public StatCounter stats() { return aggregate(new StatCounter(), StatCounter::merge, StatCounter::merge); }
    public Double sum() { return fold(0.0, Double::sum); }
    public Double min() { return reduce((a, b) -> a.compareTo(b) <= 0 ? a : b); }
    public Double max() { return reduce((a, b) -> a.compareTo(b) >= 0 ? a : b); }
    public Double mean() { return stats().mean(); }

    public PartialResult<BoundedDouble> meanApprox(long timeout) {
        return new PartialResult<>(BoundedDouble.exactly(mean()));
    }

    public PartialResult<BoundedDouble> sumApprox(long timeout) {
        return new PartialResult<>(BoundedDouble.exactly(sum()));
    }

    public Double variance() { return stats().variance(); }
    public Double stdev() { return stats().stdev(); }
    public Double popVariance() { return variance(); }
    public Double popStdev() { return stdev(); }
    public Double sampleVariance() { return stats().sampleVariance(); }
    public Double sampleStdev() { return stats().sampleStdev(); }

    public long[] histogram(Double[] buckets, boolean evenBuckets) {
        return histogram(Arrays.stream(buckets).mapToDouble(Double::doubleValue).toArray());
    }

    /** The ends of buckets of one width from the least value to the greatest, and their counts. */
    public Tuple2<double[], long[]> histogram(int bucketCount) {
        StatCounter stats = stats();
        double span = stats.max() - stats.min();
        if (!Double.isFinite(span))
            throw new UnsupportedOperationException(
                    "Histogram on either an empty RDD or RDD containing +/-infinity or NaN");
        double[] ends = new double[span == 0 ? 2 : bucketCount + 1];
        Arrays.setAll(ends, i -> i == ends.length - 1 ? stats.max() : stats.min() + i * span / bucketCount);
        return new Tuple2<>(ends, histogram(ends));
    }

    /** Each bucket holds its lower end, and the last its upper one too. */
    public long[] histogram(double[] buckets) {
        if (buckets.length < 2) throw new IllegalArgumentException("buckets array must have at least two elements");
        return aggregate(
                new long[buckets.length - 1],
                (counts, value) -> {
                    int found = Arrays.binarySearch(buckets, value),
                            bucket = found >= 0 ? Math.min(found, counts.length - 1) : -found - 2;
                    if (bucket >= 0 && bucket < counts.length) counts[bucket]++;
                    return counts;
                },
                (total, counts) -> IntStream.range(0, total.length)
                        .mapToLong(i -> total[i] + counts[i])
                        .toArray());
    }

    @Override public RDD<Double> rdd() { return rdd; }
    @Override public JavaDoubleRDD wrapRDD(RDD<Double> rdd) { return new JavaDoubleRDD(rdd); }
}
