package dev.sinter.sql.api.java;

import java.io.Serializable;

/** A SQL function of 1 argument. */
@FunctionalInterface
public interface UDF1<T1, R> extends Serializable {
    R call(T1 t1) throws Exception;
}
