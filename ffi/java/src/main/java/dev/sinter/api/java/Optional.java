package dev.sinter.api.java;

import java.io.Serializable;
import java.util.Objects;

/** A value or none, which can be serialized. */
public final class Optional<T> implements Serializable {
    private final T value;

    private Optional(T value) { this.value = value; }
    public static <T> Optional<T> empty() { return new Optional<>(null); }
    public static <T> Optional<T> absent() { return empty(); }
    public static <T> Optional<T> of(T value) { return new Optional<>(Objects.requireNonNull(value)); }
    public static <T> Optional<T> ofNullable(T value) { return new Optional<>(value); }
    public static <T> Optional<T> fromNullable(T value) { return ofNullable(value); }
    public T get() { return Objects.requireNonNull(value, "The Optional is empty."); }
    public T orElse(T other) { return value != null ? value : other; }
    public T or(T other) { return orElse(other); }
    public T orNull() { return value; }
    public boolean isPresent() { return value != null; }

    @Override public boolean equals(Object other) {
        return other instanceof Optional<?> that && Objects.equals(value, that.value);
    }

    @Override public int hashCode() { return Objects.hashCode(value); }
    @Override public String toString() { return value == null ? "Optional.empty" : "Optional[" + value + "]"; }
}
