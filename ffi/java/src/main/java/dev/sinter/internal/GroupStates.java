package dev.sinter.internal;

import dev.sinter.api.java.function.FlatMapGroupsWithStateFunction;
import dev.sinter.internal.codec.Codec;
import dev.sinter.internal.codec.Output;
import dev.sinter.internal.codec.RowDecoder;
import dev.sinter.internal.codec.RowEncoder;
import dev.sinter.sql.streaming.GroupState;
import dev.sinter.sql.streaming.GroupStateTimeout;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;

/** A user's function of groups with state, as the engine calls it. A state is stored as the UnsafeRow of its encoder. */
public final class GroupStates<K, V, S, U> implements Callback {
    private final Closure<FlatMapGroupsWithStateFunction<K, V, S, U>> closure;
    private final RowDecoder keys, values, oldStates;
    private final RowEncoder newStates, results;
    private final GroupStateTimeout timeout;
    private final Task task;
    private final FlatMapGroupsWithStateFunction<K, V, S, U> function;

    public GroupStates(
            FlatMapGroupsWithStateFunction<K, V, S, U> function,
            RowDecoder keys,
            RowDecoder values,
            Codec<S> state,
            Codec<U> output,
            GroupStateTimeout timeout) {
        closure = new Closure<>(function);
        task = new Task(0, 0, 1, 0, closure.loader(), Map.of());
        this.function = closure.forTask(task);
        this.keys = keys;
        this.values = values;
        this.timeout = timeout;
        oldStates = state.rowDecoder(state.schema(), false);
        newStates = state.rowEncoder();
        results = output.rowEncoder();
    }

    /** The state of a group in a batch query, which starts empty and never times out. */
    public static <S> GroupState<S> ofBatch(GroupStateTimeout timeout) {
        return new State<>(timeout, false, System.currentTimeMillis(), null);
    }

    /** The length of an interval such as {@code 10 seconds}. */
    public static long millis(String interval) { return (Long) Native.library("parseDuration", interval); }

    @SuppressWarnings("unchecked")
    @Override public synchronized Object call(int action, byte[] payload) throws Exception {
        List<?> request = (List<?>) Wire.decode(payload), facts = (List<?>) request.get(2);
        State<S> state = new State<>(timeout, facts.get(0).equals(1L), (Long) facts.get(1), (Long) facts.get(2));
        if (facts.get(3) != null) state.value = (S) oldStates.read((byte[]) facts.get(3), 0);
        Output out = new Output(64);
        task.run(() -> {
            Iterator<V> rows =
                    Iterators.map(((List<byte[]>) request.get(1)).iterator(), row -> (V) values.read(row, 0));
            function.call((K) keys.read((byte[]) request.get(0), 0), rows, state)
                    .forEachRemaining(result -> out.addRow(results, result));
            return null;
        });
        task.commit();
        byte[] rows = out.take();
        if (state.exists()) newStates.write(out, state.value);
        return Wire.encode(Wire.list(rows, state.exists() ? out.take() : null, state.duration, state.deadline));
    }

    private static final class State<S> implements GroupState<S> {
        private final GroupStateTimeout timeout;
        private final boolean hasTimedOut;
        private final long processingTime;
        private final Long watermark;
        private S value;
        private Long duration, deadline;

        State(GroupStateTimeout timeout, boolean hasTimedOut, long processingTime, Long watermark) {
            this.timeout = timeout;
            this.hasTimedOut = hasTimedOut;
            this.processingTime = processingTime;
            this.watermark = watermark;
        }

        @Override public boolean exists() { return value != null; }
        @Override public void remove() { value = null; }
        @Override public boolean hasTimedOut() { return hasTimedOut; }
        @Override public long getCurrentProcessingTimeMs() { return processingTime; }

        @Override public S get() {
            if (value == null) throw new NoSuchElementException("The group has no state.");
            return value;
        }

        @Override public void update(S newState) {
            if (newState == null) throw new IllegalArgumentException("A state cannot be null.");
            value = newState;
        }

        @Override public void setTimeoutDuration(long durationMs) {
            duration = checked(GroupStateTimeout.ProcessingTimeTimeout, durationMs);
        }

        @Override public void setTimeoutTimestamp(long timestampMs) {
            deadline = checked(GroupStateTimeout.EventTimeTimeout, timestampMs);
        }

        @Override public long getCurrentWatermarkMs() {
            if (watermark == null) throw new UnsupportedOperationException("The query has no watermark.");
            return watermark;
        }

        private long checked(GroupStateTimeout needed, long millis) {
            if (timeout != needed)
                throw new UnsupportedOperationException(
                        "This timeout needs " + needed + ", but the query has " + timeout + ".");
            if (millis <= 0) throw new IllegalArgumentException("A timeout must be positive, but is " + millis + ".");
            return millis;
        }
    }
}
