package dev.sinter;

/** The {@link UnsupportedOperationException} of an error condition. */
public class SparkUnsupportedOperationException extends UnsupportedOperationException implements SparkThrowable {
    private final String condition;

    public SparkUnsupportedOperationException(String condition, String message) {
        super(message);
        this.condition = condition;
    }

    @Override public String getCondition() { return condition; }
}
