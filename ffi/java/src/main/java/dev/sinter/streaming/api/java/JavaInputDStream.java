package dev.sinter.streaming.api.java;

import dev.sinter.streaming.dstream.DStream;

/** A stream that comes from outside. */
public class JavaInputDStream<T> extends JavaDStream<T> {
    JavaInputDStream(DStream<T> stream) { super(stream); }
}
