package dev.sinter.util;

import dev.sinter.TaskContext;

/** Runs when a task ends, however it does. */
public interface TaskCompletionListener {
    void onTaskCompletion(TaskContext context);
}
