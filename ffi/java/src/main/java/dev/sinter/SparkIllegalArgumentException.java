package dev.sinter;

/** The {@link IllegalArgumentException} of an error condition. */
public class SparkIllegalArgumentException extends IllegalArgumentException implements SparkThrowable {
    private final String condition;

    public SparkIllegalArgumentException(String condition, String message) {
        super(message);
        this.condition = condition;
    }

    @Override public String getCondition() { return condition; }
}
