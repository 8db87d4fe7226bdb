package dev.sinter;

import dev.sinter.internal.Errors;

/** An exception that carries one of Spark's error conditions. */
public interface SparkThrowable {
    /** Such as {@code DIVIDE_BY_ZERO}, or null. */
    String getCondition();

    default String getErrorClass() { return getCondition(); }
    default String getSqlState() { return Errors.sqlState(getCondition()); }
    default boolean isInternalError() { return getCondition() != null && getCondition().startsWith("INTERNAL_ERROR"); }
}
