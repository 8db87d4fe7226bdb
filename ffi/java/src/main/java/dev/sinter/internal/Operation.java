package dev.sinter.internal;

import dev.sinter.SparkThrowable;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;

/** One query or job, which is cancelled if the thread that waits for it is interrupted. */
public final class Operation implements AutoCloseable {
    private static final long POLL_NANOS = 10_000_000;
    /** The operations that a thread is waiting for. Guards itself and {@link #watcher}. */
    private static final Map<Operation, Thread> WAITING = new IdentityHashMap<>();

    private static final InheritableThreadLocal<String> GROUP = new InheritableThreadLocal<>();
    private static Thread watcher;

    private final Engine engine;
    private final Engine.Handle cancellation;
    private final String group = GROUP.get();

    public Operation(Engine engine) {
        this.engine = engine;
        engine.collectIfCrowded();
        cancellation = engine.open("session.switch");
    }

    public Object send(String operation, Object... arguments) {
        watch();
        try {
            if (Thread.interrupted())
                throw new InterruptedException("The thread was interrupted, so its query was cancelled.");
            if (engine.isClosed()) cancel();
            return engine.send(cancellation, operation, arguments);
        } catch (Exception e) {
            boolean isCancelled =
                    e instanceof SparkThrowable error && "SPARK_JOB_CANCELLED".equals(error.getCondition());
            throw Errors.raise(
                    isCancelled && Thread.interrupted() ? new InterruptedException(e.getMessage()).initCause(e) : e);
        } finally {
            synchronized (WAITING) {
                WAITING.remove(this);
            }
        }
    }

    public void cancel() { Native.library("cancel", cancellation); }
    @Override public void close() { cancellation.close(); }

    /** The operations that this thread starts from here on belong to the group, or with null to none. */
    public static void joinGroup(String group) { GROUP.set(group); }
    public static void cancelGroup(String group) { cancelIf(operation -> group.equals(operation.group)); }
    static void cancelAll(Engine engine) { cancelIf(operation -> operation.engine == engine); }

    private static void cancelIf(Predicate<Operation> test) {
        synchronized (WAITING) {
            for (Operation operation : WAITING.keySet()) {
                if (test.test(operation)) operation.cancel();
            }
        }
    }

    private void watch() {
        synchronized (WAITING) {
            if (watcher == null) {
                watcher = new Watcher();
                watcher.start();
            }
            WAITING.put(this, Thread.currentThread());
        }
    }

    /** Native code cannot see an interrupt, so this thread looks for them. It ends when there is nothing to watch. */
    private static final class Watcher extends Thread {
        private static final int MOST_IDLE_POLLS = 100;

        Watcher() {
            super("sinter-interrupts");
            setDaemon(true);
        }

        @Override public void run() {
            for (int idle = 0; ; ) {
                LockSupport.parkNanos(POLL_NANOS);
                synchronized (WAITING) {
                    idle = WAITING.isEmpty() ? idle + 1 : 0;
                    if (idle == MOST_IDLE_POLLS) {
                        watcher = null;
                        return;
                    }
                    for (Map.Entry<Operation, Thread> waiting : WAITING.entrySet()) {
                        if (waiting.getValue().isInterrupted()) waiting.getKey().cancel();
                    }
                }
            }
        }
    }
}
