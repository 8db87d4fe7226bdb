package dev.sinter.api.java.function;

import java.io.Serializable;

/** Says whether to keep one of a Dataset's values. */
@FunctionalInterface
public interface FilterFunction<T> extends Serializable {
    boolean call(T value) throws Exception;
}
