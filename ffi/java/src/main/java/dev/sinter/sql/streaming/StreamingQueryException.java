package dev.sinter.sql.streaming;

import dev.sinter.SparkThrowable;

/** What ended a streaming query. */
public class StreamingQueryException extends Exception implements SparkThrowable {
    StreamingQueryException(StreamingQuery query, Throwable cause) {
        super(
                "[STREAM_FAILED] Query [id = " + query.id() + ", runId = " + query.runId()
                        + "] terminated with exception: " + cause.getMessage(),
                cause);
    }

    public String message() { return getMessage(); }
    public Throwable cause() { return getCause(); }
    @Override public String getCondition() { return "STREAM_FAILED"; }
}
