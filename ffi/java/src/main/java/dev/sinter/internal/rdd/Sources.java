package dev.sinter.internal.rdd;

import dev.sinter.SparkContext;
import dev.sinter.internal.Copies;
import dev.sinter.internal.Engine;
import dev.sinter.internal.Frame;
import dev.sinter.internal.Iterators;
import dev.sinter.internal.codec.Bytes;
import dev.sinter.internal.codec.RowDecoder;
import dev.sinter.rdd.RDD;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;

/** RDDs of collections and of frames. */
public final class Sources {
    private Sources() {}

    @SuppressWarnings("unchecked")
    public static <T> RDD<T> ofList(SparkContext context, List<T> list, int partitions) {
        if (partitions < 1) throw new IllegalArgumentException("Positive number of partitions required");
        Object[] items = list.toArray();
        return new RDD<>(context, "ParallelCollectionRDD", List.of(), () -> partitions, null, partition -> {
            int start = (int) ((long) partition * items.length / partitions),
                    end = (int) ((partition + 1L) * items.length / partitions);
            return Iterators.flatMap(Iterators.range(0, (end - start + Chunk.ITEMS - 1) / Chunk.ITEMS), chunk -> {
                Stage.check(context);
                int first = start + chunk * Chunk.ITEMS;
                return Arrays.asList((T[]) Copies.ofAll(
                                Arrays.copyOfRange(items, first, Math.min(end, first + Chunk.ITEMS), Object[].class)))
                        .iterator();
            });
        });
    }

    /** The frame's rows in their order, cut into partitions of about one size. */
    public static <T> RDD<T> ofFrame(SparkContext context, Frame frame, RowDecoder decoder, int partitions) {
        return new RDD<>(context, "SQLExecutionRDD", List.of(), () -> partitions, null, new Body<>() {
            private Engine.Handle held;
            /** The number of rows before each piece, and then of all. */
            private long[] starts;

            @Override public synchronized void prepare() {
                if (held != null) return;
                Engine.Handle result = new Engine.Handle((Long) frame.engine().run("rows.hold", frame));
                List<?> sizes = (List<?>) frame.engine().ask("rows.sizes", result);
                starts = new long[sizes.size() + 1];
                for (int i = 0; i < sizes.size(); i++) starts[i + 1] = starts[i] + (Long) sizes.get(i);
                held = result;
            }

            @SuppressWarnings("unchecked")
            @Override public Iterator<T> compute(int partition) {
                prepare();
                long rows = starts[starts.length - 1],
                        first = rows * partition / partitions,
                        last = rows * (partition + 1) / partitions;
                return Iterators.flatMap(Iterators.range(0, starts.length - 1), piece -> {
                    long start = Math.max(first, starts[piece]) - starts[piece],
                            end = Math.min(last, starts[piece + 1]) - starts[piece];
                    if (start >= end) return Collections.<T>emptyIterator();
                    Stage.check(context);
                    byte[] block = (byte[]) frame.engine().send(null, "rows.piece", held, piece, start, end);
                    return (Iterator<T>) Bytes.rows(block, decoder).iterator();
                });
            }
        });
    }
}
