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
    private final boolean isConstant;
    private final ClassLoader loader = Thread.currentThread().getContextClassLoader();

    public Closure(F function) {
        this.function = function;
        isConstant = Copies.isConstant(function);
        try {
            if (!isConstant) Serial.write(function, new ArrayList<>());
        } catch (Exception e) {
            throw Errors.raise(new SparkException("Task not serializable", e));
        }
    }

    public F forTask() { return forTask(Task.current()); }

    @SuppressWarnings("unchecked")
    public F forTask(Task task) {
        if (isConstant || task == null) return function;
        return (F) Serial.copy(function, shared -> shared instanceof AccumulatorV2<?, ?> accumulator ? task.local(accumulator) : shared);
    }

    ClassLoader loader() { return loader; }
}
