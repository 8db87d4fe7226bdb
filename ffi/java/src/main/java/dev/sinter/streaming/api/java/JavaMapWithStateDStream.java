package dev.sinter.streaming.api.java;

import dev.sinter.streaming.dstream.DStream;

/** What the function of {@code mapWithState} gives. */
public class JavaMapWithStateDStream<K, V, S, M> extends JavaDStream<M> {
    private final JavaPairDStream<K, S> snapshots;

    /** For Sinter's own use. */
    public JavaMapWithStateDStream(DStream<M> stream, JavaPairDStream<K, S> snapshots) {
        super(stream);
        this.snapshots = snapshots;
    }

    /** All keys' states after each batch. */
    public JavaPairDStream<K, S> stateSnapshots() { return snapshots; }
}
