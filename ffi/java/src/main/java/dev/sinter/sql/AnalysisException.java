package dev.sinter.sql;

import dev.sinter.SparkThrowable;

/** A mistake in a query that is found before it runs. */
public class AnalysisException extends Exception implements SparkThrowable {
    private final String condition;

    public AnalysisException(String condition, String message) {
        super(message);
        this.condition = condition;
    }

    @Override public String getCondition() { return condition; }
    public String message() { return getMessage(); }
    public String getSimpleMessage() { return getMessage(); }
}
