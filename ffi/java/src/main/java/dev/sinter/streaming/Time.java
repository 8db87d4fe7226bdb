package dev.sinter.streaming;

import java.io.Serializable;

/** The time of a batch, in milliseconds since the epoch. */
public record Time(long milliseconds) implements Serializable {
    public Time plus(Duration that) { return new Time(milliseconds + that.milliseconds()); }
    public Time minus(Duration that) { return new Time(milliseconds - that.milliseconds()); }
    public Duration minus(Time that) { return new Duration(milliseconds - that.milliseconds); }
    public boolean less(Time that) { return milliseconds < that.milliseconds; }
    public boolean greater(Time that) { return that.less(this); }
    @Override public String toString() { return milliseconds + " ms"; }
}
