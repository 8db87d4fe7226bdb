package dev.sinter.sql.streaming;

import dev.sinter.internal.Report;

/** What one batch did to an operator's state. */
public final class StateOperatorProgress extends Report {
    StateOperatorProgress(Object json) { super(json); }
    public String operatorName() { return text("operatorName"); }
    public long numRowsTotal() { return number("numRowsTotal"); }
    public long numRowsUpdated() { return number("numRowsUpdated"); }
    public long numRowsRemoved() { return number("numRowsRemoved"); }
    public long memoryUsedBytes() { return number("memoryUsedBytes"); }
    public long numRowsDroppedByWatermark() { return number("numRowsDroppedByWatermark"); }
}
