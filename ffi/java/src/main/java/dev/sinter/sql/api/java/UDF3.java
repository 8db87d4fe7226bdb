package dev.sinter.sql.api.java;

import java.io.Serializable;

/** A SQL function of 3 arguments. */
@FunctionalInterface
public interface UDF3<T1, T2, T3, R> extends Serializable {
    R call(T1 t1, T2 t2, T3 t3) throws Exception;
}
