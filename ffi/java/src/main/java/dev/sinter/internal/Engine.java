package dev.sinter.internal;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;

/** A native session, and the requests that belong to it. */
public final class Engine {
    private static final Cleaner CLEANER = Cleaner.create();
    private static final long LEAST_COLLECTED = 16 << 20, MOST_UNCOLLECTED = 1 << 30;

    /** A native object. It is freed on {@code close}, when its session ends, or once nothing refers to this. */
    public static final class Handle implements Wire.Value, AutoCloseable {
        private final long id;
        private final Cleaner.Cleanable release;

        public Handle(long id) {
            this.id = id;
            release = CLEANER.register(this, new Release(id));
        }

        @Override public Object toWire() { return id; }
        @Override public void close() { release.clean(); }
    }

    private record Release(long id) implements Runnable {
        @Override public void run() { Native.library("free", id); }
    }

    private final Handle session;
    private final List<Runnable> closers = new CopyOnWriteArrayList<>();
    private volatile boolean isClosed;
    private volatile long usedAtCollection;

    public Engine(Map<String, String> settings) { session = new Handle((Long) Native.library("session", settings)); }

    /** Sends a request whose reply is a wire value. */
    public Object ask(String operation, Object... arguments) {
        return Wire.decode((byte[]) send(null, operation, arguments));
    }

    /** Sends a request that makes a native object. */
    public Handle open(String operation, Object... arguments) { return new Handle((Long) ask(operation, arguments)); }

    /** As {@link #ask}, for a request that runs a query or a job. Interrupting the thread cancels it. */
    public Object run(String operation, Object... arguments) {
        try (Operation running = new Operation(this)) {
            return Wire.decode((byte[]) running.send(operation, arguments));
        }
    }

    public Object send(Handle cancellation, String operation, Object... arguments) {
        try {
            return Native.send(session.id, cancellation, operation, arguments);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** The collector cannot see native memory, so it is asked to run each time that doubles, to free unused Datasets. */
    void collectIfCrowded() {
        long used = (Long) ask("session.memoryUsed");
        if (used < usedAtCollection) usedAtCollection = used;
        if (used <= Math.max(2 * usedAtCollection, LEAST_COLLECTED)
                || used < Math.min((Long) ask("session.memoryLimit") / 4, MOST_UNCOLLECTED)) return;
        usedAtCollection = used;
        System.gc();
    }

    public String setting(String key) { return (String) ask("session.get", key); }

    /** Runs {@code closer} when the session is closed, while it can still send requests. */
    public void onClose(Runnable closer) { closers.add(closer); }
    public boolean isClosed() { return isClosed; }
    public void cancelAll() { Operation.cancelAll(this); }

    public void close() {
        if (isClosed) return;
        isClosed = true;
        cancelAll();
        closers.forEach(Runnable::run);
        session.close();
    }
}
