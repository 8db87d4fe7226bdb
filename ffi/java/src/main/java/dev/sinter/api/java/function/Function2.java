package dev.sinter.api.java.function;

import java.io.Serializable;

/** A function of two values. */
@FunctionalInterface
public interface Function2<T1, T2, R> extends Serializable {
    R call(T1 first, T2 second) throws Exception;
}
