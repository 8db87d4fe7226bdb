package dev.sinter.sql.streaming;

import dev.sinter.internal.Report;

/** What a query is doing. */
public final class StreamingQueryStatus extends Report {
    StreamingQueryStatus(Object json) { super(json); }
    public String message() { return text("message"); }
    public boolean isDataAvailable() { return (Boolean) entries.get("isDataAvailable"); }
    public boolean isTriggerActive() { return (Boolean) entries.get("isTriggerActive"); }
}
