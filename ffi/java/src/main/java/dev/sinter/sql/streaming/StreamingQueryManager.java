package dev.sinter.sql.streaming;

import dev.sinter.internal.Callback;
import dev.sinter.internal.Errors;
import dev.sinter.internal.Json;
import dev.sinter.sql.SparkSession;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;

/** A session's streaming queries and their listeners. */
public final class StreamingQueryManager {
    private final SparkSession session;
    /** Those that are active, or have ended since the last reset. */
    private final List<StreamingQuery> queries = new CopyOnWriteArrayList<>();

    private final List<StreamingQueryListener> listeners = new CopyOnWriteArrayList<>();
    private ExecutorService events;

    /** For Sinter's own use. */
    public StreamingQueryManager(SparkSession session) {
        this.session = session;
        session.engine().onClose(() -> {
            session.engine().ask("stream.stopAll");
            if (events != null) events.shutdown();
        });
    }

    public StreamingQuery[] active() {
        return queries.stream().filter(StreamingQuery::isActive).toArray(StreamingQuery[]::new);
    }

    public StreamingQuery get(UUID id) {
        return Arrays.stream(active())
                .filter(query -> query.id().equals(id))
                .findAny()
                .orElse(null);
    }

    public StreamingQuery get(String id) { return get(UUID.fromString(id)); }
    public void resetTerminated() { queries.removeIf(query -> !query.isActive()); }
    public void awaitAnyTermination() throws StreamingQueryException { awaitAnyTermination(Long.MAX_VALUE); }
    public void removeListener(StreamingQueryListener listener) { listeners.remove(listener); }
    public StreamingQueryListener[] listListeners() { return listeners.toArray(new StreamingQueryListener[0]); }

    public boolean awaitAnyTermination(long timeoutMs) throws StreamingQueryException {
        for (long start = System.nanoTime();
                (System.nanoTime() - start) / 1_000_000 < timeoutMs;
                LockSupport.parkNanos(5_000_000)) {
            List<StreamingQuery> ended =
                    queries.stream().filter(query -> !query.isActive()).toList();
            for (StreamingQuery query : ended) query.awaitTermination();
            if (!ended.isEmpty()) return true;
            if (Thread.interrupted()) throw Errors.raise(new InterruptedException());
        }
        return false;
    }

    /** Listeners run on one thread of their own, apart from the queries. */
    public synchronized void addListener(StreamingQueryListener listener) {
        listeners.add(listener);
        if (events != null) return;
        events = Executors.newSingleThreadExecutor(task -> {
            Thread thread = new Thread(task, "sinter-stream-listeners");
            thread.setDaemon(true);
            return thread;
        });
        session.engine().ask("stream.listen", (Callback) (action, json) -> {
            Map<String, Object> event = Json.object(Json.parse(new String(json, StandardCharsets.UTF_8)));
            listeners.forEach(each -> events.execute(() -> each.tell(event)));
            return null;
        });
    }

    StreamingQuery start(String name, Object... arguments) {
        StreamingQuery query;
        try {
            query = new StreamingQuery(session, (List<?>) session.engine().ask("stream.start", arguments), name);
        } catch (Exception e) {
            throw Errors.raise(Errors.inAnalysis(e));
        }
        queries.add(query);
        return query;
    }
}
