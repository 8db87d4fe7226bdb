package dev.sinter.util;

import java.io.Serializable;

/** The count, mean, variance and extremes of numbers, by Welford's and Chan's updates. */
public class StatCounter implements Serializable {
    private long count;
    private double mean, squares, max = Double.NEGATIVE_INFINITY, min = Double.POSITIVE_INFINITY;

    public StatCounter merge(double value) {
        double delta = value - mean;
        mean += delta / ++count;
        squares += delta * (value - mean);
        max = Math.max(max, value);
        min = Math.min(min, value);
        return this;
    }

    public StatCounter merge(StatCounter other) {
        if (other.count == 0) return this;
        double delta = other.mean - mean;
        long total = count + other.count;
        // The larger side's mean moves least, which loses the fewest digits.
        if (count == 0) mean = other.mean;
        else if (other.count * 10 < count) mean += delta * other.count / total;
        else if (count * 10 < other.count) mean = other.mean - delta * count / total;
        else mean = (mean * count + other.mean * other.count) / total;
        squares += other.squares + (count == 0 ? 0 : delta * delta * count * other.count / total);
        count = total;
        max = Math.max(max, other.max);
        min = Math.min(min, other.min);
        return this;
    }

    public StatCounter copy() { return new StatCounter().merge(this); }
    public long count() { return count; }
    public double mean() { return mean; }
    public double sum() { return count * mean; }
    public double max() { return max; }
    public double min() { return min; }
    public double variance() { return popVariance(); }

    public double popVariance() {
        return count == 0 ? Double.NaN : squares / count;
    }

    public double sampleVariance() {
        return count <= 1 ? Double.NaN : squares / (count - 1);
    }

    public double stdev() { return popStdev(); }
    public double popStdev() { return Math.sqrt(popVariance()); }
    public double sampleStdev() { return Math.sqrt(sampleVariance()); }

    @Override public String toString() {
        return String.format("(count: %d, mean: %f, stdev: %f, max: %f, min: %f)", count, mean, stdev(), max, min);
    }
}
