package dev.sinter.api.java.function;

import java.io.Serializable;

/** An action on one of a Dataset's values. */
@FunctionalInterface
public interface ForeachFunction<T> extends Serializable {
    void call(T value) throws Exception;
}
