package dev.sinter.api.java.function;

import dev.sinter.Tuple2;
import java.io.Serializable;

/** Gives a key and a value. */
@FunctionalInterface
public interface PairFunction<T, K, V> extends Serializable {
    Tuple2<K, V> call(T value) throws Exception;
}
