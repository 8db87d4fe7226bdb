package dev.sinter.api.java.function;

import dev.sinter.sql.streaming.GroupState;
import java.io.Serializable;
import java.util.Iterator;

/** Gives results for a group's new values, and may change its state. */
@FunctionalInterface
public interface FlatMapGroupsWithStateFunction<K, V, S, R> extends Serializable {
    Iterator<R> call(K key, Iterator<V> values, GroupState<S> state) throws Exception;
}
