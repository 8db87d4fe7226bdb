package dev.sinter.streaming.api.java;

import dev.sinter.Tuple2;
import dev.sinter.api.java.JavaPairRDD;
import dev.sinter.api.java.JavaRDD;
import dev.sinter.api.java.JavaRDDLike;
import dev.sinter.api.java.JavaSparkContext;
import dev.sinter.api.java.function.FlatMapFunction;
import dev.sinter.api.java.function.Function;
import dev.sinter.api.java.function.Function2;
import dev.sinter.api.java.function.Function3;
import dev.sinter.api.java.function.PairFlatMapFunction;
import dev.sinter.api.java.function.PairFunction;
import dev.sinter.api.java.function.VoidFunction;
import dev.sinter.api.java.function.VoidFunction2;
import dev.sinter.rdd.RDD;
import dev.sinter.storage.StorageLevel;
import dev.sinter.streaming.Duration;
import dev.sinter.streaming.Time;
import dev.sinter.streaming.dstream.DStream;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Collectors;

/** The operations that all kinds of DStream share. {@code R} is the kind of their RDDs. */
public interface JavaDStreamLike<T, This extends JavaDStreamLike<T, This, R>, R extends JavaRDDLike<T, R>> {
    DStream<T> dstream();
    R wrapRDD(RDD<T> rdd);
    This wrapStream(DStream<T> stream);

    default This cache() { return persist(); }
    default This persist() { return persist(StorageLevel.MEMORY_ONLY()); }
    default This persist(StorageLevel storageLevel) { return wrapStream(dstream().persist(storageLevel)); }
    default This filter(Function<T, Boolean> f) { return wrapStream(each(rdd -> rdd.filter(f))); }
    default This repartition(int numPartitions) { return wrapStream(each(rdd -> rdd.repartition(numPartitions))); }
    default This window(Duration windowDuration) { return window(windowDuration, dstream().slideDuration()); }

    default This window(Duration windowDuration, Duration slideDuration) {
        return wrapStream(dstream().window(windowDuration, slideDuration));
    }

    default This union(This that) {
        return wrapStream(dstream().combine(that.dstream(), (own, other, time) -> wrapRDD(own)
                .union(wrapRDD(other))
                .rdd()));
    }

    default R compute(Time validTime) {
        return dstream().at(validTime) == null ? null : wrapRDD(dstream().at(validTime));
    }

    default List<R> slice(Time fromTime, Time toTime) {
        return dstream().slice(fromTime, toTime).stream().map(this::wrapRDD).toList();
    }

    /** Has no effect, since states have no lineage to cut. */
    default DStream<T> checkpoint(Duration interval) { return dstream(); }
    default <U> JavaDStream<U> map(Function<T, U> f) { return transform(rdd -> rdd.map(f)); }

    default <K2, V2> JavaPairDStream<K2, V2> mapToPair(PairFunction<T, K2, V2> f) {
        return transformToPair(rdd -> rdd.mapToPair(f));
    }

    default <U> JavaDStream<U> flatMap(FlatMapFunction<T, U> f) { return transform(rdd -> rdd.flatMap(f)); }

    default <K2, V2> JavaPairDStream<K2, V2> flatMapToPair(PairFlatMapFunction<T, K2, V2> f) {
        return transformToPair(rdd -> rdd.flatMapToPair(f));
    }

    default <U> JavaDStream<U> mapPartitions(FlatMapFunction<Iterator<T>, U> f) {
        return transform(rdd -> rdd.mapPartitions(f));
    }

    default <K2, V2> JavaPairDStream<K2, V2> mapPartitionsToPair(PairFlatMapFunction<Iterator<T>, K2, V2> f) {
        return transformToPair(rdd -> rdd.mapPartitionsToPair(f));
    }

    default JavaDStream<List<T>> glom() { return transform(rdd -> rdd.glom()); }

    default JavaDStream<T> reduce(Function2<T, T, T> f) {
        return mapToPair(value -> new Tuple2<>(0, value)).reduceByKey(f, 1).map(Tuple2::_2);
    }

    default JavaDStream<Long> count() {
        return transform(rdd -> new JavaSparkContext(rdd.context()).parallelize(List.of(rdd.count()), 1));
    }

    default JavaPairDStream<T, Long> countByValue() {
        return countByValue(dstream().context().sparkContext().defaultParallelism());
    }

    default JavaPairDStream<T, Long> countByValue(int numPartitions) {
        return mapToPair(value -> new Tuple2<>(value, 1L)).reduceByKey(Long::sum, numPartitions);
    }

    default JavaDStream<Long> countByWindow(Duration windowDuration, Duration slideDuration) {
        return window(windowDuration, slideDuration).count();
    }

    default JavaPairDStream<T, Long> countByValueAndWindow(Duration windowDuration, Duration slideDuration) {
        return window(windowDuration, slideDuration).countByValue();
    }

    default JavaPairDStream<T, Long> countByValueAndWindow(
            Duration windowDuration, Duration slideDuration, int numPartitions) {
        return window(windowDuration, slideDuration).countByValue(numPartitions);
    }

    default JavaDStream<T> reduceByWindow(
            Function2<T, T, T> reduceFunc, Duration windowDuration, Duration slideDuration) {
        return reduce(reduceFunc).window(windowDuration, slideDuration).reduce(reduceFunc);
    }

    default JavaDStream<T> reduceByWindow(
            Function2<T, T, T> reduceFunc,
            Function2<T, T, T> invReduceFunc,
            Duration windowDuration,
            Duration slideDuration) {
        return mapToPair(value -> new Tuple2<>(0, value))
                .reduceByKeyAndWindow(reduceFunc, invReduceFunc, windowDuration, slideDuration, 1, null)
                .map(Tuple2::_2);
    }

    default <U> JavaDStream<U> transform(Function<R, JavaRDD<U>> transformFunc) {
        return new JavaDStream<>(each(transformFunc::call));
    }

    default <U> JavaDStream<U> transform(Function2<R, Time, JavaRDD<U>> transformFunc) {
        return new JavaDStream<>(dstream()
                .derive((rdd, time) -> transformFunc.call(wrapRDD(rdd), time).rdd()));
    }

    default <K2, V2> JavaPairDStream<K2, V2> transformToPair(Function<R, JavaPairRDD<K2, V2>> transformFunc) {
        return new JavaPairDStream<>(each(transformFunc::call));
    }

    default <K2, V2> JavaPairDStream<K2, V2> transformToPair(Function2<R, Time, JavaPairRDD<K2, V2>> transformFunc) {
        return new JavaPairDStream<>(dstream()
                .derive((rdd, time) -> transformFunc.call(wrapRDD(rdd), time).rdd()));
    }

    default <U, S extends JavaRDDLike<U, S>, W> JavaDStream<W> transformWith(
            JavaDStreamLike<U, ?, S> other, Function3<R, S, Time, JavaRDD<W>> transformFunc) {
        return new JavaDStream<>(dstream().combine(other.dstream(), (own, theirs, time) -> transformFunc
                .call(wrapRDD(own), other.wrapRDD(theirs), time)
                .rdd()));
    }

    default <U, S extends JavaRDDLike<U, S>, K2, V2> JavaPairDStream<K2, V2> transformWithToPair(
            JavaDStreamLike<U, ?, S> other, Function3<R, S, Time, JavaPairRDD<K2, V2>> transformFunc) {
        return new JavaPairDStream<>(dstream().combine(other.dstream(), (own, theirs, time) -> transformFunc
                .call(wrapRDD(own), other.wrapRDD(theirs), time)
                .rdd()));
    }

    default void foreachRDD(VoidFunction<R> foreachFunc) { foreachRDD((rdd, time) -> foreachFunc.call(rdd)); }

    default void foreachRDD(VoidFunction2<R, Time> foreachFunc) {
        dstream().context().addOutput(dstream(), (rdd, time) -> foreachFunc.call(wrapRDD(rdd), time));
    }

    default void print() { print(10); }

    default void print(int num) {
        foreachRDD((rdd, time) -> {
            List<T> first = rdd.take(num + 1);
            String rule = "-".repeat(43) + "\n",
                    lines = first.stream().limit(num).map(value -> value + "\n").collect(Collectors.joining());
            System.out.println(rule + "Time: " + time + "\n" + rule + lines + (first.size() > num ? "...\n" : ""));
        });
    }

    private <U> DStream<U> each(Function<R, JavaRDDLike<U, ?>> function) {
        return dstream().derive((rdd, time) -> function.call(wrapRDD(rdd)).rdd());
    }
}
