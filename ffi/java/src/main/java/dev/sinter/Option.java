package dev.sinter;

import java.io.Serializable;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.function.Supplier;

/** A value or none, where Spark's methods give Scala's {@code Option}. */
public final class Option<T> implements Serializable {
    private final T value;

    private Option(T value) { this.value = value; }
    public static <T> Option<T> apply(T value) { return new Option<>(value); }
    public static <T> Option<T> empty() { return new Option<>(null); }
    public boolean isDefined() { return value != null; }
    public boolean nonEmpty() { return value != null; }
    public boolean isEmpty() { return value == null; }
    public boolean contains(Object other) { return value != null && value.equals(other); }
    public T getOrElse(Supplier<? extends T> other) { return value == null ? other.get() : value; }

    public T get() {
        if (value == null) throw new NoSuchElementException("None.get");
        return value;
    }

    @Override public String toString() { return value == null ? "None" : "Some(" + value + ")"; }
    @Override public int hashCode() { return Objects.hashCode(value); }

    @Override public boolean equals(Object other) {
        return other instanceof Option<?> that && Objects.equals(value, that.value);
    }
}
