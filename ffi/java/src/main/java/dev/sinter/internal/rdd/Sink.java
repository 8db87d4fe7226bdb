package dev.sinter.internal.rdd;

/** Takes a partition's values one by one. */
public interface Sink<T> {
    void accept(T value) throws Exception;
}
