package dev.sinter.sql.streaming;

import dev.sinter.Option;
import dev.sinter.internal.Report;
import java.util.Map;
import java.util.UUID;

/** Is told when queries start, finish a batch and end. */
public abstract class StreamingQueryListener {
    /** An event of one run of a query. */
    public abstract static class Event extends Report {
        private Event(Object json) { super(json); }
        public UUID id() { return uuid("id"); }
        public UUID runId() { return uuid("runId"); }
    }

    public static final class QueryStartedEvent extends Event {
        private QueryStartedEvent(Object json) { super(json); }
        public String name() { return text("name"); }
        public String timestamp() { return text("timestamp"); }
    }

    public static final class QueryProgressEvent extends Report {
        private QueryProgressEvent(Object json) { super(json); }
        public StreamingQueryProgress progress() { return new StreamingQueryProgress(entries.get("progress")); }
    }

    /** Sinter sends none of these. */
    public static final class QueryIdleEvent extends Event {
        private QueryIdleEvent(Object json) { super(json); }
    }

    public static final class QueryTerminatedEvent extends Event {
        private QueryTerminatedEvent(Object json) { super(json); }
        public Option<String> exception() { return Option.apply(text("exception")); }
        public Option<String> errorClassOnException() { return Option.apply(text("errorClassOnException")); }
    }

    public abstract void onQueryStarted(QueryStartedEvent event);
    public abstract void onQueryProgress(QueryProgressEvent event);
    public abstract void onQueryTerminated(QueryTerminatedEvent event);

    public void onQueryIdle(QueryIdleEvent event) {}

    void tell(Map<String, Object> event) {
        if (event.containsKey("progress")) onQueryProgress(new QueryProgressEvent(event));
        else if (event.containsKey("exception")) onQueryTerminated(new QueryTerminatedEvent(event));
        else onQueryStarted(new QueryStartedEvent(event));
    }
}
