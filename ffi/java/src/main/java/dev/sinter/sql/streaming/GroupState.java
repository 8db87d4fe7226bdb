package dev.sinter.sql.streaming;

import dev.sinter.Option;
import dev.sinter.internal.GroupStates;

/** What a group keeps from batch to batch. Its timeout must be set again in each call. */
public interface GroupState<S> {
    boolean exists();
    S get();
    void update(S newState);
    void remove();
    boolean hasTimedOut();
    void setTimeoutDuration(long durationMs);
    void setTimeoutTimestamp(long timestampMs);
    long getCurrentWatermarkMs();
    long getCurrentProcessingTimeMs();

    default Option<S> getOption() { return Option.apply(exists() ? get() : null); }
    default void setTimeoutDuration(String duration) { setTimeoutDuration(GroupStates.millis(duration)); }

    default void setTimeoutTimestamp(long timestampMs, String additionalDuration) {
        setTimeoutTimestamp(timestampMs + GroupStates.millis(additionalDuration));
    }

    default void setTimeoutTimestamp(java.sql.Date timestamp) { setTimeoutTimestamp(timestamp.getTime()); }

    default void setTimeoutTimestamp(java.sql.Date timestamp, String additionalDuration) {
        setTimeoutTimestamp(timestamp.getTime(), additionalDuration);
    }
}
