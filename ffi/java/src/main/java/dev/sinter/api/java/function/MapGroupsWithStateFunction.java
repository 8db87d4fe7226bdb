package dev.sinter.api.java.function;

import dev.sinter.sql.streaming.GroupState;
import java.io.Serializable;
import java.util.Iterator;

/** Gives one result for a group's new values, and may change its state. */
@FunctionalInterface
public interface MapGroupsWithStateFunction<K, V, S, R> extends Serializable {
    R call(K key, Iterator<V> values, GroupState<S> state) throws Exception;
}
