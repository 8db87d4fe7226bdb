package dev.sinter.api.java;

import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;

/** An action that runs on a thread of its own. Cancelling it cancels its job. */
public final class JavaFutureAction<T> extends FutureTask<T> {
    private JavaFutureAction(Callable<T> action) { super(action); }

    static <T> JavaFutureAction<T> start(Callable<T> action) {
        JavaFutureAction<T> future = new JavaFutureAction<>(action);
        Thread thread = new Thread(future, "sinter-action");
        thread.setDaemon(true);
        thread.start();
        return future;
    }

    @Override public boolean cancel(boolean mayInterruptIfRunning) { return super.cancel(true); }
}
