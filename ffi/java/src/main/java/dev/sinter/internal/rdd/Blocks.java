package dev.sinter.internal.rdd;

import dev.sinter.internal.Callback;
import dev.sinter.internal.Copies;
import dev.sinter.internal.Engine;
import dev.sinter.internal.Iterators;
import dev.sinter.internal.Native;
import dev.sinter.internal.Serial;
import dev.sinter.internal.Task;
import dev.sinter.rdd.RDD;
import dev.sinter.storage.StorageLevel;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.util.Arrays;
import java.util.Iterator;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;

/** A stage whose output the native block manager keeps: a shuffle, or a persisted RDD. */
public final class Blocks {
    private static final AtomicLong READERS = new AtomicLong();

    private final Engine engine;
    /** Native code refers to it weakly, so that one collection frees a whole lineage. */
    private final Stage stage;

    private final Engine.Handle handle;

    Blocks(Engine engine, Stage stage, String operation, int argument) {
        this.engine = engine;
        this.stage = stage;
        handle = engine.open(operation, stage.arguments(weakly(new WeakReference<>(stage)), argument));
    }

    /** Keeps what {@code source} computes. */
    @SuppressWarnings("unchecked")
    public static <T> Body<T> persist(RDD<T> source, StorageLevel level) {
        Stage stage = new Stage(
                source,
                source.allPartitions(),
                true,
                partition -> Iterators.map(
                        Iterators.grouped(source.iterator(partition), Chunk.ITEMS),
                        items -> new Chunk(0, items.toArray())));
        int place = !level.useMemory() ? 4 : (level.useDisk() ? 2 : 0) + (level.deserialized() ? 0 : 1);
        Blocks blocks = new Blocks(source.context().engine(), stage, "rdd.persist", place);
        return new Body<>() {
            @Override public Blocks blocks() { return blocks; }

            @Override public Iterator<T> compute(int partition) {
                Iterator<Object[]> chunks = blocks.read(partition, false);
                // Only a partition that has been read to its end is kept.
                Task.current().addTaskCompletionListener(task -> {
                    while (!task.isFailed() && chunks.hasNext()) chunks.next();
                });
                return Iterators.flatMap(
                        chunks, items -> Arrays.asList((T[]) items).iterator());
            }

            @Override public void feed(int partition, Sink<? super T> sink) throws Exception {
                for (Iterator<Object[]> chunks = blocks.read(partition, false); chunks.hasNext(); ) {
                    for (Object item : chunks.next()) sink.accept((T) item);
                }
            }
        };
    }

    public void release() { if (!engine.isClosed()) engine.ask("rdd.unpersist", handle); }
    Engine.Handle handle() { return handle; }

    /** With {@code copies}, the reader may change the objects. */
    Iterator<Object[]> read(int partition, boolean copies) {
        long reader = READERS.incrementAndGet();
        Task.current().addTaskCompletionListener(task -> {
            Native.library("closeReader", reader);
            Reference.reachabilityFence(stage);
        });
        engine.ask("rdd.open", reader, handle, partition);
        return Iterators.until(() -> {
            Object chunk = engine.send(null, "rdd.next", reader);
            if (chunk instanceof Chunk objects) return copies ? Copies.ofAll(objects.items()) : objects.items();
            return chunk == null ? null : (Object[]) Serial.read((byte[]) chunk, null);
        });
    }

    private static Callback weakly(WeakReference<Stage> stage) {
        return (action, payload) -> Objects.requireNonNull(stage.get()).call(action, payload);
    }
}
