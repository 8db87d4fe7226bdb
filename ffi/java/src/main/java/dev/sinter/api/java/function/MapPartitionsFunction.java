package dev.sinter.api.java.function;

import java.io.Serializable;
import java.util.Iterator;

/** Transforms a partition of a Dataset. */
@FunctionalInterface
public interface MapPartitionsFunction<T, U> extends Serializable {
    Iterator<U> call(Iterator<T> values) throws Exception;
}
