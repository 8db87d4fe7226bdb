package dev.sinter.streaming;

import java.io.Serializable;

/** A length of time. */
public record Duration(long milliseconds) implements Serializable {
    public static Duration apply(long milliseconds) { return new Duration(milliseconds); }
    public Duration plus(Duration that) { return new Duration(milliseconds + that.milliseconds); }
    public Duration minus(Duration that) { return new Duration(milliseconds - that.milliseconds); }
    public Duration times(int times) { return new Duration(milliseconds * times); }

    public double div(Duration that) {
        return (double) milliseconds / that.milliseconds;
    }

    public boolean less(Duration that) { return milliseconds < that.milliseconds; }
    public boolean greater(Duration that) { return that.less(this); }
    public boolean isMultipleOf(Duration that) { return milliseconds % that.milliseconds == 0; }
    public boolean isZero() { return milliseconds == 0; }
    @Override public String toString() { return milliseconds + " ms"; }
}
