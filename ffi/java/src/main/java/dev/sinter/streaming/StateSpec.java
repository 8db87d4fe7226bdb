package dev.sinter.streaming;

import dev.sinter.HashPartitioner;
import dev.sinter.Partitioner;
import dev.sinter.Tuple2;
import dev.sinter.api.java.JavaPairRDD;
import dev.sinter.api.java.Optional;
import dev.sinter.api.java.function.Function3;
import dev.sinter.api.java.function.Function4;
import dev.sinter.streaming.api.java.JavaMapWithStateDStream;
import dev.sinter.streaming.api.java.JavaPairDStream;
import dev.sinter.streaming.dstream.DStream;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** The function and the settings of {@code mapWithState}. */
public final class StateSpec<K, V, S, M> {
    private final Function4<Time, K, Optional<V>, State<S>, Optional<M>> function;
    private JavaPairRDD<K, S> initial;
    private Partitioner partitioner;
    private long timeoutMillis = Long.MAX_VALUE;

    private record Entry<S>(S state, long updated) implements Serializable {}

    /** A key's entry or null, and what the function gave for it in the last batch. */
    private record Outcome<S, M>(Entry<S> entry, List<M> mapped) implements Serializable {}
    private StateSpec(Function4<Time, K, Optional<V>, State<S>, Optional<M>> function) { this.function = function; }

    public static <K, V, S, M> StateSpec<K, V, S, M> function(
            Function4<Time, K, Optional<V>, State<S>, Optional<M>> function) {
        return new StateSpec<>(function);
    }

    public static <K, V, S, M> StateSpec<K, V, S, M> function(Function3<K, Optional<V>, State<S>, M> function) {
        return new StateSpec<>((time, key, value, state) -> Optional.ofNullable(function.call(key, value, state)));
    }

    public StateSpec<K, V, S, M> numPartitions(int numPartitions) {
        return partitioner(new HashPartitioner(numPartitions));
    }

    public StateSpec<K, V, S, M> initialState(JavaPairRDD<K, S> rdd) {
        initial = rdd;
        return this;
    }

    public StateSpec<K, V, S, M> partitioner(Partitioner partitioner) {
        this.partitioner = partitioner;
        return this;
    }

    public StateSpec<K, V, S, M> timeout(Duration idleDuration) {
        timeoutMillis = idleDuration.milliseconds();
        return this;
    }

    /** The same as {@link JavaPairDStream#mapWithState}. */
    public JavaMapWithStateDStream<K, V, S, M> applyTo(DStream<Tuple2<K, V>> input) {
        Function4<Time, K, Optional<V>, State<S>, Optional<M>> own = function;
        long timeout = timeoutMillis;
        JavaPairRDD<K, Outcome<S, M>> start = initial == null
                ? null
                : initial.mapValues(
                        state -> new Outcome<>(new Entry<>(state, System.currentTimeMillis()), List.<M>of()));
        JavaPairDStream<K, Outcome<S, M>> outcomes = new JavaPairDStream<>(
                DStream.<K, V, Outcome<S, M>>stateful(input, partitioner, start, (time, key, values, last) -> {
                    Entry<S> entry = last.isPresent() ? last.get().entry : null;
                    List<M> mapped = new ArrayList<>();
                    boolean isTimingOut =
                            values.isEmpty() && entry != null && time.milliseconds() - entry.updated > timeout;
                    for (V value : isTimingOut ? Collections.<V>singletonList(null) : values) {
                        State<S> state = new State<>(entry == null ? null : entry.state, isTimingOut);
                        Optional<M> result = own.call(time, key, Optional.ofNullable(value), state);
                        if (result.isPresent()) mapped.add(result.get());
                        entry = state.exists() && !isTimingOut ? new Entry<>(state.get(), time.milliseconds()) : null;
                    }
                    return entry == null && mapped.isEmpty()
                            ? Optional.empty()
                            : Optional.of(new Outcome<>(entry, mapped));
                }));
        return new JavaMapWithStateDStream<>(
                outcomes.flatMap(pair -> pair._2.mapped.iterator()).dstream(),
                outcomes.filter(pair -> pair._2.entry != null).mapValues(outcome -> outcome.entry.state));
    }
}
