package dev.sinter.sql.streaming;

import dev.sinter.internal.Report;

/** What one batch wrote. */
public final class SinkProgress extends Report {
    SinkProgress(Object json) { super(json); }
    public String description() { return text("description"); }
    public long numOutputRows() { return number("numOutputRows"); }
}
