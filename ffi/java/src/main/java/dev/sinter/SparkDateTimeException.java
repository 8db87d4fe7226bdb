package dev.sinter;

import java.time.DateTimeException;

/** The {@link DateTimeException} of an error condition. */
public class SparkDateTimeException extends DateTimeException implements SparkThrowable {
    private final String condition;

    public SparkDateTimeException(String condition, String message) {
        super(message);
        this.condition = condition;
    }

    @Override public String getCondition() { return condition; }
}
