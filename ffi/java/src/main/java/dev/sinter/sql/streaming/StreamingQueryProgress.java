package dev.sinter.sql.streaming;

import dev.sinter.internal.Report;
import java.util.Map;
import java.util.UUID;

/** What one batch did. */
public final class StreamingQueryProgress extends Report {
    StreamingQueryProgress(Object json) { super(json); }
    public UUID id() { return uuid("id"); }
    public UUID runId() { return uuid("runId"); }
    public String name() { return text("name"); }
    public String timestamp() { return text("timestamp"); }
    public long batchId() { return number("batchId"); }
    public long batchDuration() { return number("batchDuration"); }
    public long numInputRows() { return number("numInputRows"); }
    public double inputRowsPerSecond() { return rate("inputRowsPerSecond"); }
    public double processedRowsPerSecond() { return rate("processedRowsPerSecond"); }
    public Map<String, Long> durationMs() { return map("durationMs"); }
    public Map<String, String> eventTime() { return map("eventTime"); }

    public StateOperatorProgress[] stateOperators() {
        return each("stateOperators").map(StateOperatorProgress::new).toArray(StateOperatorProgress[]::new);
    }

    public SourceProgress[] sources() {
        return each("sources").map(SourceProgress::new).toArray(SourceProgress[]::new);
    }

    public SinkProgress sink() { return new SinkProgress(entries.get("sink")); }
}
