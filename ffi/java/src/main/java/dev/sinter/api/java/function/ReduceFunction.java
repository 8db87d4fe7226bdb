package dev.sinter.api.java.function;

import java.io.Serializable;

/** Combines two of a Dataset's values. */
@FunctionalInterface
public interface ReduceFunction<T> extends Serializable {
    T call(T first, T second) throws Exception;
}
