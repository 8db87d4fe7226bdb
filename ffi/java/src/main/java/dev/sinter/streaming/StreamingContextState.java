package dev.sinter.streaming;

/** Where a streaming context is in its life. */
public enum StreamingContextState {
    INITIALIZED,
    ACTIVE,
    STOPPED
}
