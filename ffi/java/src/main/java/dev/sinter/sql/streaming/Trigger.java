package dev.sinter.sql.streaming;

import dev.sinter.internal.GroupStates;
import java.util.concurrent.TimeUnit;

/** When a stream's batches run. */
public record Trigger(String kind, long intervalMs) {
    public static Trigger Once() { return new Trigger("Once", 0); }
    public static Trigger AvailableNow() { return new Trigger("AvailableNow", 0); }
    public static Trigger ProcessingTime(long intervalMs) { return new Trigger("ProcessingTime", intervalMs); }

    public static Trigger ProcessingTime(long interval, TimeUnit timeUnit) {
        return ProcessingTime(timeUnit.toMillis(interval));
    }

    public static Trigger ProcessingTime(String interval) { return ProcessingTime(GroupStates.millis(interval)); }
    public static Trigger Continuous(long intervalMs) { return new Trigger("Continuous", intervalMs); }

    public static Trigger Continuous(long interval, TimeUnit timeUnit) {
        return Continuous(timeUnit.toMillis(interval));
    }

    public static Trigger Continuous(String interval) { return Continuous(GroupStates.millis(interval)); }
}
