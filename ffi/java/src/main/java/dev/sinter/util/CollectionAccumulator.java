package dev.sinter.util;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** A list of what tasks add. */
public class CollectionAccumulator<T> extends AccumulatorV2<T, List<T>> {
    private final List<T> items = new ArrayList<>();

    @Override public synchronized void add(T value) { items.add(value); }
    @Override public synchronized boolean isZero() { return items.isEmpty(); }
    @Override public synchronized void reset() { items.clear(); }
    @Override public synchronized List<T> value() { return Collections.unmodifiableList(new ArrayList<>(items)); }
    @Override public synchronized void merge(AccumulatorV2<T, List<T>> other) { items.addAll(other.value()); }
    @Override public CollectionAccumulator<T> copyAndReset() { return new CollectionAccumulator<>(); }

    @Override public CollectionAccumulator<T> copy() {
        CollectionAccumulator<T> copy = copyAndReset();
        copy.merge(this);
        return copy;
    }
}
