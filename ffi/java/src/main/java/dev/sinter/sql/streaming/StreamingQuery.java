package dev.sinter.sql.streaming;

import dev.sinter.Option;
import dev.sinter.internal.Engine;
import dev.sinter.internal.Errors;
import dev.sinter.internal.Expressions;
import dev.sinter.internal.Json;
import dev.sinter.sql.SparkSession;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.TimeoutException;

/** A running stream. */
public final class StreamingQuery {
    /** How long a native wait lasts before the thread looks for an interrupt. */
    private static final long POLL_MILLIS = 50;

    private final SparkSession session;
    private final Engine.Handle handle;
    private final UUID id, runId;
    private final String name;
    private volatile StreamingQueryException failure;

    StreamingQuery(SparkSession session, List<?> facts, String name) {
        this.session = session;
        this.name = name;
        handle = new Engine.Handle((Long) facts.get(0));
        id = UUID.fromString((String) facts.get(1));
        runId = UUID.fromString((String) facts.get(2));
    }

    public UUID id() { return id; }
    public UUID runId() { return runId; }
    public String name() { return name; }
    public SparkSession sparkSession() { return session; }
    public boolean isActive() { return !session.engine().isClosed() && ask("isActive").equals(1L); }
    public StreamingQueryStatus status() { return new StreamingQueryStatus(Json.parse((String) ask("status"))); }
    public void explain() { System.out.println(ask("explain")); }
    public void explain(boolean extended) { explain(); }
    public void awaitTermination() throws StreamingQueryException { awaitTermination(Long.MAX_VALUE); }
    public void stop() throws TimeoutException { if (!session.engine().isClosed()) ask("stop"); }

    /** Null before the first batch has ended. */
    public StreamingQueryProgress lastProgress() {
        return ask("lastProgress") instanceof String json ? new StreamingQueryProgress(Json.parse(json)) : null;
    }

    public StreamingQueryProgress[] recentProgress() {
        return ((List<?>) ask("recentProgress"))
                .stream()
                        .map(json -> new StreamingQueryProgress(Json.parse((String) json)))
                        .toArray(StreamingQueryProgress[]::new);
    }

    public Option<StreamingQueryException> exception() {
        try {
            hasEnded(0);
            return Option.empty();
        } catch (StreamingQueryException e) {
            return Option.apply(e);
        }
    }

    public void processAllAvailable() {
        try {
            ask("processAll");
        } catch (Exception e) {
            throw Errors.raise(exception().isDefined() ? exception().get() : e);
        }
    }

    public boolean awaitTermination(long timeoutMs) throws StreamingQueryException {
        if (timeoutMs <= 0) throw new IllegalArgumentException("A timeout must be positive, but is " + timeoutMs + ".");
        for (long left = timeoutMs; left > 0; left -= POLL_MILLIS) {
            if (hasEnded(Math.min(left, POLL_MILLIS))) return true;
            if (Thread.interrupted()) throw Errors.raise(new InterruptedException());
        }
        return false;
    }

    private boolean hasEnded(long waitMillis) throws StreamingQueryException {
        try {
            if (failure == null) return ask("await", waitMillis).equals(1L);
        } catch (Exception e) {
            if (session.engine().isClosed()) return true;
            failure = new StreamingQueryException(this, e);
        }
        throw failure;
    }

    private Object ask(String operation, Object... arguments) {
        return session.engine()
                .ask(
                        "stream." + operation,
                        Expressions.prepend((Object) handle, arguments).toArray());
    }
}
