package dev.sinter.api.java.function;

import java.io.Serializable;
import java.util.Iterator;

/** An action on a partition of a Dataset. */
@FunctionalInterface
public interface ForeachPartitionFunction<T> extends Serializable {
    void call(Iterator<T> values) throws Exception;
}
