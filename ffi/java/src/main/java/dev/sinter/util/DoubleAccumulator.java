package dev.sinter.util;

/** The sum and the count of floating-point numbers. */
public class DoubleAccumulator extends AccumulatorV2<Double, Double> {
    private double sum;
    private long count;

    public void add(double value) {
        sum += value;
        count++;
    }

    public double sum() { return sum; }
    public long count() { return count; }

    public double avg() {
        return sum / count;
    }

    @Override public void add(Double value) { add(value.doubleValue()); }
    @Override public boolean isZero() { return sum == 0 && count == 0; }
    @Override public void reset() { sum = count = 0; }
    @Override public Double value() { return sum; }

    @Override public DoubleAccumulator copy() {
        DoubleAccumulator copy = new DoubleAccumulator();
        copy.merge(this);
        return copy;
    }

    @Override public void merge(AccumulatorV2<Double, Double> other) {
        sum += ((DoubleAccumulator) other).sum;
        count += ((DoubleAccumulator) other).count;
    }
}
