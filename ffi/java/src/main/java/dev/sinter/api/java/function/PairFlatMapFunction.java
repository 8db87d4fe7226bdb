package dev.sinter.api.java.function;

import dev.sinter.Tuple2;
import java.io.Serializable;
import java.util.Iterator;

/** Gives any number of pairs. */
@FunctionalInterface
public interface PairFlatMapFunction<T, K, V> extends Serializable {
    Iterator<Tuple2<K, V>> call(T value) throws Exception;
}
