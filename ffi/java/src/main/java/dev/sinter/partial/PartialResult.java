package dev.sinter.partial;

/** The result of an approximate action, which is always the final one. */
public record PartialResult<R>(R initialValue) {
    public R getFinalValue() { return initialValue; }
    public boolean isInitialValueFinal() { return true; }
    @Override public String toString() { return "(final: " + initialValue + ")"; }
}
