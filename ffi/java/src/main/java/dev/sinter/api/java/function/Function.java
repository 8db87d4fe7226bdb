package dev.sinter.api.java.function;

import java.io.Serializable;

/** A function of one value. */
@FunctionalInterface
public interface Function<T1, R> extends Serializable {
    R call(T1 value) throws Exception;
}
