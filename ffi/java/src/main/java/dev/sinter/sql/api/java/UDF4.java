package dev.sinter.sql.api.java;

import java.io.Serializable;

/** A SQL function of 4 arguments. */
@FunctionalInterface
public interface UDF4<T1, T2, T3, T4, R> extends Serializable {
    R call(T1 t1, T2 t2, T3 t3, T4 t4) throws Exception;
}
