package dev.sinter.api.java.function;

import java.io.Serializable;
import java.util.Iterator;

/** Gives the results for the two groups that have one key. */
@FunctionalInterface
public interface CoGroupFunction<K, V1, V2, R> extends Serializable {
    Iterator<R> call(K key, Iterator<V1> left, Iterator<V2> right) throws Exception;
}
