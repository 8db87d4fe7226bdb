package dev.sinter;

/** The {@link ArithmeticException} of an error condition. */
public class SparkArithmeticException extends ArithmeticException implements SparkThrowable {
    private final String condition;

    public SparkArithmeticException(String condition, String message) {
        super(message);
        this.condition = condition;
    }

    @Override public String getCondition() { return condition; }
}
