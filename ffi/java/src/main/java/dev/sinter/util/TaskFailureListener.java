package dev.sinter.util;

import dev.sinter.TaskContext;

/** Runs when a task fails. */
public interface TaskFailureListener {
    void onTaskFailure(TaskContext context, Throwable error);
}
