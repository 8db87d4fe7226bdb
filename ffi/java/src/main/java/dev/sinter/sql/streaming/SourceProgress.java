package dev.sinter.sql.streaming;

import dev.sinter.internal.Report;

/** What one batch read from a source. */
public final class SourceProgress extends Report {
    SourceProgress(Object json) { super(json); }
    public String description() { return text("description"); }
    public String startOffset() { return text("startOffset"); }
    public String endOffset() { return text("endOffset"); }
    public long numInputRows() { return number("numInputRows"); }
    public double inputRowsPerSecond() { return rate("inputRowsPerSecond"); }
    public double processedRowsPerSecond() { return rate("processedRowsPerSecond"); }
}
