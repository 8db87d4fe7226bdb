package dev.sinter;

/** A failed job or query. What a user's function threw is the cause. */
public class SparkException extends Exception implements SparkThrowable {
    private final String condition;

    public SparkException(String message) { this(null, message, null); }
    public SparkException(String message, Throwable cause) { this(null, message, cause); }

    public SparkException(String condition, String message, Throwable cause) {
        super(message, cause);
        this.condition = condition;
    }

    @Override public String getCondition() { return condition; }
}
