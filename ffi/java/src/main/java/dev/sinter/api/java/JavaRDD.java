package dev.sinter.api.java;

import dev.sinter.api.java.function.Function;
import dev.sinter.internal.rdd.Sampling;
import dev.sinter.rdd.RDD;
import java.util.Random;

/** A lazy, partitioned collection of objects. */
public class JavaRDD<T> implements JavaRDDLike<T, JavaRDD<T>> {
    private final RDD<T> rdd;

    public JavaRDD(RDD<T> rdd) { this.rdd = rdd; }
    public static <T> JavaRDD<T> fromRDD(RDD<T> rdd) { return new JavaRDD<>(rdd); }
    public static <T> RDD<T> toRDD(JavaRDD<T> rdd) { return rdd.rdd; }
    public JavaRDD<T>[] randomSplit(double[] weights) { return randomSplit(weights, new Random().nextLong()); }

    @SuppressWarnings("unchecked")
    public JavaRDD<T>[] randomSplit(double[] weights, long seed) {
        return Sampling.split(rdd, weights, seed).stream().map(JavaRDD::new).toArray(JavaRDD[]::new);
    }

    public <S> JavaRDD<T> sortBy(Function<T, S> f, boolean ascending, int numPartitions) {
        return keyBy(f).sortByKey(ascending, numPartitions).values();
    }

    @Override public RDD<T> rdd() { return rdd; }
    @Override public JavaRDD<T> wrapRDD(RDD<T> rdd) { return new JavaRDD<>(rdd); }
    @Override public String toString() { return rdd.toString(); }
}
