package dev.sinter;

/** The {@link NumberFormatException} of an error condition. */
public class SparkNumberFormatException extends NumberFormatException implements SparkThrowable {
    private final String condition;

    public SparkNumberFormatException(String condition, String message) {
        super(message);
        this.condition = condition;
    }

    @Override public String getCondition() { return condition; }
}
