package dev.sinter.api.java.function;

import java.io.Serializable;

/** Transforms one of a Dataset's values. */
@FunctionalInterface
public interface MapFunction<T, U> extends Serializable {
    U call(T value) throws Exception;
}
