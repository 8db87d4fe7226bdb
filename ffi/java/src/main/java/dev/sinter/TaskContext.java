package dev.sinter;

import dev.sinter.internal.Task;
import dev.sinter.util.TaskCompletionListener;
import dev.sinter.util.TaskFailureListener;

/** What a running task knows of itself. */
public abstract class TaskContext {
    /** Null outside a task. */
    public static TaskContext get() { return Task.current(); }
    public static int getPartitionId() { return get() == null ? 0 : get().partitionId(); }

    public abstract int partitionId();
    public abstract int numPartitions();
    public abstract int attemptNumber();
    public abstract int stageId();
    public abstract long taskAttemptId();
    public abstract boolean isCompleted();
    public abstract boolean isFailed();
    public abstract String getLocalProperty(String key);
    public abstract TaskContext addTaskCompletionListener(TaskCompletionListener listener);
    public abstract TaskContext addTaskFailureListener(TaskFailureListener listener);

    public int stageAttemptNumber() { return 0; }
    public int cpus() { return 1; }
}
