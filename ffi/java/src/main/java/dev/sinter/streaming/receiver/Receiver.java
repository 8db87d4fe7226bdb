package dev.sinter.streaming.receiver;

import dev.sinter.storage.StorageLevel;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** A source that the user writes. It stores items from threads of its own, and each batch takes those so far. */
public abstract class Receiver<T> implements Serializable {
    private static final long RESTART_MILLIS = 2000;

    private final StorageLevel level;
    private List<T> stored = new ArrayList<>();
    private volatile boolean isStopped = true, isOver;

    protected Receiver(StorageLevel storageLevel) { level = storageLevel; }

    /** Must not block. */
    public abstract void onStart();
    public abstract void onStop();

    public StorageLevel storageLevel() { return level; }
    public boolean isStarted() { return !isStopped; }
    public boolean isStopped() { return isStopped; }
    public synchronized void store(T item) { stored.add(item); }
    public void store(Iterator<T> items) { items.forEachRemaining(this::store); }

    public void reportError(String message, Throwable error) {
        System.getLogger("dev.sinter").log(System.Logger.Level.WARNING, message, error);
    }

    public void restart(String message) { restart(message, null); }

    public void restart(String message, Throwable error) {
        if (error != null) reportError(message, error);
        halt();
        CompletableFuture.delayedExecutor(RESTART_MILLIS, TimeUnit.MILLISECONDS).execute(this::begin);
    }

    public void stop(String message) {
        isOver = true;
        halt();
    }

    public void stop(String message, Throwable error) {
        reportError(message, error);
        stop(message);
    }

    /** For Sinter's own use. */
    public final void begin() {
        if (isOver || !isStopped) return;
        isStopped = false;
        onStart();
    }

    /** For Sinter's own use. */
    public final synchronized List<T> takeStored() {
        List<T> taken = stored;
        stored = new ArrayList<>();
        return taken;
    }

    private void halt() {
        if (isStopped) return;
        isStopped = true;
        onStop();
    }
}
