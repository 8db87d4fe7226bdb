package dev.sinter.internal.rdd;

import java.util.Iterator;

/** How an RDD's partitions are computed, within a task. */
public interface Body<T> {
    Iterator<T> compute(int partition) throws Exception;

    /** The same values. Pushing them through a chain of steps is faster than pulling. */
    default void feed(int partition, Sink<? super T> sink) throws Exception {
        for (Iterator<T> values = compute(partition); values.hasNext(); ) sink.accept(values.next());
    }

    /** Runs before a job's tasks, on the thread that called the action. */
    default void prepare() {}

    /** The native RDD that this reads in place of its parents, or null. */
    default Blocks blocks() { return null; }
}
