package dev.sinter;

/** The {@link ArrayIndexOutOfBoundsException} of an error condition. */
public class SparkArrayIndexOutOfBoundsException extends ArrayIndexOutOfBoundsException implements SparkThrowable {
    private final String condition;

    public SparkArrayIndexOutOfBoundsException(String condition, String message) {
        super(message);
        this.condition = condition;
    }

    @Override public String getCondition() { return condition; }
}
