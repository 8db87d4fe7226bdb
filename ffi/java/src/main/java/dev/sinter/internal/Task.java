package dev.sinter.internal;

import dev.sinter.TaskContext;
import dev.sinter.util.AccumulatorV2;
import dev.sinter.util.TaskCompletionListener;
import dev.sinter.util.TaskFailureListener;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicLong;

/** One attempt at one partition, with its own copies of accumulators. */
public final class Task extends TaskContext {
    private static final ThreadLocal<Task> CURRENT = new ThreadLocal<>();
    private static final AtomicLong ATTEMPTS = new AtomicLong();

    private final int stage, partition, partitions, attempt;
    private final long id = ATTEMPTS.getAndIncrement();
    private final ClassLoader loader;
    private final Map<String, String> properties;
    private final Map<AccumulatorV2<?, ?>, AccumulatorV2<?, ?>> accumulators = new IdentityHashMap<>(2);
    private final Deque<TaskCompletionListener> completionListeners = new ArrayDeque<>(2);
    private final Deque<TaskFailureListener> failureListeners = new ArrayDeque<>(0);
    private boolean isCompleted, isFailed;

    public Task(
            int stage, int partition, int partitions, int attempt, ClassLoader loader, Map<String, String> properties) {
        this.stage = stage;
        this.partition = partition;
        this.partitions = partitions;
        this.attempt = attempt;
        this.loader = loader;
        this.properties = properties;
    }

    public static Task current() { return CURRENT.get(); }

    /** Runs a part of the task, with this as the thread's context. */
    public <T> T run(Callable<T> part) throws Exception {
        Thread thread = Thread.currentThread();
        ClassLoader outerLoader = thread.getContextClassLoader();
        Task outer = CURRENT.get();
        CURRENT.set(this);
        thread.setContextClassLoader(loader);
        try {
            return part.call();
        } catch (Throwable e) {
            isFailed = true;
            while (!failureListeners.isEmpty()) failureListeners.pop().onTaskFailure(this, e);
            throw e;
        } finally {
            CURRENT.set(outer);
            thread.setContextClassLoader(outerLoader);
        }
    }

    /** Marks a task that has not run to its end as failed. */
    public void abandon() { isFailed |= !isCompleted; }

    /** Runs each listener, the newest first, even if one throws. */
    public void complete() {
        isCompleted = true;
        try {
            while (!completionListeners.isEmpty()) completionListeners.pop().onTaskCompletion(this);
        } finally {
            if (!completionListeners.isEmpty()) complete();
        }
    }

    /** Moves what the task has added into the driver's accumulators. */
    @SuppressWarnings("unchecked")
    public void commit() {
        for (Map.Entry<AccumulatorV2<?, ?>, AccumulatorV2<?, ?>> pair : accumulators.entrySet()) {
            synchronized (pair.getKey()) {
                ((AccumulatorV2<Object, Object>) pair.getKey()).merge((AccumulatorV2<Object, Object>) pair.getValue());
            }
            pair.getValue().reset();
        }
    }

    public AccumulatorV2<?, ?> local(AccumulatorV2<?, ?> original) {
        synchronized (original) {
            return accumulators.computeIfAbsent(original, AccumulatorV2::copyAndReset);
        }
    }

    @Override public int partitionId() { return partition; }
    @Override public int numPartitions() { return partitions; }
    @Override public int attemptNumber() { return attempt; }
    @Override public int stageId() { return stage; }
    @Override public long taskAttemptId() { return id; }
    @Override public boolean isCompleted() { return isCompleted; }
    @Override public boolean isFailed() { return isFailed; }
    @Override public String getLocalProperty(String key) { return properties.get(key); }

    @Override public TaskContext addTaskCompletionListener(TaskCompletionListener listener) {
        completionListeners.push(listener);
        return this;
    }

    @Override public TaskContext addTaskFailureListener(TaskFailureListener listener) {
        failureListeners.push(listener);
        return this;
    }
}
