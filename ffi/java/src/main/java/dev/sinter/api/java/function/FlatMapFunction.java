package dev.sinter.api.java.function;

import java.io.Serializable;
import java.util.Iterator;

/** Gives any number of results. */
@FunctionalInterface
public interface FlatMapFunction<T, R> extends Serializable {
    Iterator<R> call(T value) throws Exception;
}
