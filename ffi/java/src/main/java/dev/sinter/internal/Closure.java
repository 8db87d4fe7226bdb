package dev.sinter.internal;

import dev.sinter.SparkException;
import dev.sinter.util.AccumulatorV2;
import java.io.Serializable;
import java.util.ArrayList;

/** A user's function. As in Spark, each task has its own copy of what it captures, unless none of that can change. */
public final class Closure<F> {
    /** An object that all tasks share. */
    public interface Shared extends Serializable {}

    private final F function;
    private final boolean isShared;
    private final ClassLoader loader = Thread.currentThread().getContextClassLoader();

    public Closure(F function) {
        this(function, Copies.isConstant(function));
        try {
            if (!isShared) Serial.write(function, new ArrayList<>());
        } catch (Exception e) {
            throw Errors.raise(new SparkException("Task not serializable", e));
        }
    }

    private Closure(F function, boolean isShared) {
        this.function = function;
        this.isShared = isShared;
    }

    /** One that cannot be serialized is shared, since Spark runs those too when their rows are local. */
    public static <F> Closure<F> ofQuery(F function) {
        try {
            return new Closure<>(function);
        } catch (Exception e) {
            return new Closure<>(function, true);
        }
    }

    public F forTask() { return forTask(Task.current()); }

    @SuppressWarnings("unchecked")
    public F forTask(Task task) {
        if (isShared || task == null) return function;
        return (F) Serial.copy(
                function,
                shared -> shared instanceof AccumulatorV2<?, ?> accumulator ? task.local(accumulator) : shared);
    }

    boolean isConstant() { return Copies.isConstant(function); }
    ClassLoader loader() { return loader; }
}
