package dev.sinter.streaming.api.java;

import dev.sinter.api.java.JavaRDD;
import dev.sinter.rdd.RDD;
import dev.sinter.streaming.dstream.DStream;

/** A stream of RDDs, one for each batch. */
public class JavaDStream<T> implements JavaDStreamLike<T, JavaDStream<T>, JavaRDD<T>> {
    private final DStream<T> stream;

    public JavaDStream(DStream<T> stream) { this.stream = stream; }
    @Override public DStream<T> dstream() { return stream; }
    @Override public JavaRDD<T> wrapRDD(RDD<T> rdd) { return new JavaRDD<>(rdd); }
    @Override public JavaDStream<T> wrapStream(DStream<T> stream) { return new JavaDStream<>(stream); }
}
