package dev.sinter.api.java.function;

import java.io.Serializable;
import java.util.Iterator;

/** Gives any number of results for two values. */
@FunctionalInterface
public interface FlatMapFunction2<T1, T2, R> extends Serializable {
    Iterator<R> call(T1 first, T2 second) throws Exception;
}
