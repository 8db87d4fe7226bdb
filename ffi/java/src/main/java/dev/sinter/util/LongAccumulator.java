package dev.sinter.util;

/** The sum and the count of integers. */
public class LongAccumulator extends AccumulatorV2<Long, Long> {
    private long sum, count;

    public void add(long value) {
        sum += value;
        count++;
    }

    public long sum() { return sum; }
    public long count() { return count; }

    public double avg() {
        return (double) sum / count;
    }

    @Override public void add(Long value) { add(value.longValue()); }
    @Override public boolean isZero() { return sum == 0 && count == 0; }
    @Override public void reset() { sum = count = 0; }
    @Override public Long value() { return sum; }

    @Override public LongAccumulator copy() {
        LongAccumulator copy = new LongAccumulator();
        copy.merge(this);
        return copy;
    }

    @Override public void merge(AccumulatorV2<Long, Long> other) {
        sum += ((LongAccumulator) other).sum;
        count += ((LongAccumulator) other).count;
    }
}
