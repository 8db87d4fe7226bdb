package dev.sinter.util;

import dev.sinter.Option;
import java.io.Serializable;

/** A value that tasks add to. Each task has its own copy, which is merged into this one if the task succeeds. */
public abstract class AccumulatorV2<IN, OUT> implements Serializable {
    private long id = -1;
    private String name;

    public abstract boolean isZero();
    public abstract AccumulatorV2<IN, OUT> copy();
    public abstract void reset();
    public abstract void add(IN value);
    public abstract void merge(AccumulatorV2<IN, OUT> other);
    public abstract OUT value();

    public AccumulatorV2<IN, OUT> copyAndReset() {
        AccumulatorV2<IN, OUT> copy = copy();
        copy.reset();
        return copy;
    }

    public final boolean isRegistered() { return id >= 0; }
    public final long id() { return id; }
    public final Option<String> name() { return Option.apply(name); }

    /** For {@code SparkContext.register}. */
    public final void register(long id, String name) {
        if (isRegistered()) throw new IllegalStateException("An accumulator cannot be registered twice.");
        this.id = id;
        this.name = name;
    }

    @Override public String toString() {
        return isRegistered()
                ? getClass().getSimpleName() + "(id: " + id + ", name: " + name() + ", value: " + value() + ")"
                : "Un-registered Accumulator: " + getClass().getSimpleName();
    }
}
