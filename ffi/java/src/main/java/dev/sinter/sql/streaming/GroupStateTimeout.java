package dev.sinter.sql.streaming;

/** The clock by which groups with state time out. */
public enum GroupStateTimeout {
    NoTimeout,
    ProcessingTimeTimeout,
    EventTimeTimeout;

    public static GroupStateTimeout NoTimeout() { return NoTimeout; }
    public static GroupStateTimeout ProcessingTimeTimeout() { return ProcessingTimeTimeout; }
    public static GroupStateTimeout EventTimeTimeout() { return EventTimeTimeout; }
}
