package dev.sinter.partial;

import java.io.Serializable;

/** An estimate and its bounds. Sinter's approximate actions run to their end, so the bounds are the value. */
public record BoundedDouble(double mean, double confidence, double low, double high) implements Serializable {
    public static BoundedDouble exactly(double value) { return new BoundedDouble(value, 1, value, value); }
    @Override public String toString() { return String.format("[%.3f, %.3f]", low, high); }
}
