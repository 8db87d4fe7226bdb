package dev.sinter.streaming.api.java;

import dev.sinter.streaming.dstream.DStream;

/** A stream of what a receiver stores. */
public class JavaReceiverInputDStream<T> extends JavaInputDStream<T> {
    JavaReceiverInputDStream(DStream<T> stream) { super(stream); }
}
