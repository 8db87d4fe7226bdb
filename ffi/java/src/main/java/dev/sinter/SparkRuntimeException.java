package dev.sinter;

/** The {@link RuntimeException} of an error condition. */
public class SparkRuntimeException extends RuntimeException implements SparkThrowable {
    private final String condition;

    public SparkRuntimeException(String condition, String message) {
        super(message);
        this.condition = condition;
    }

    @Override public String getCondition() { return condition; }
}
