package dev.sinter.broadcast;

import dev.sinter.SparkException;
import dev.sinter.internal.Closure;
import dev.sinter.internal.Errors;

/** A value that all tasks share, and none may change. */
public final class Broadcast<T> implements Closure.Shared {
    private final long id;
    private transient T value;
    private boolean isDestroyed;

    /** For Sinter's own use. */
    public Broadcast(long id, T value) {
        this.id = id;
        this.value = value;
    }

    public long id() { return id; }
    public boolean isValid() { return !isDestroyed; }
    public T getValue() { return value(); }
    public void unpersist() { value(); }
    public void unpersist(boolean blocking) { unpersist(); }
    public void destroy(boolean blocking) { destroy(); }

    public T value() {
        if (isDestroyed)
            throw Errors.raise(new SparkException(
                    "INTERNAL_ERROR_BROADCAST", "Attempted to use " + this + " after it was destroyed", null));
        return value;
    }

    public void destroy() {
        value();
        isDestroyed = true;
        value = null;
    }

    @Override public String toString() { return "Broadcast(" + id + ")"; }
}
