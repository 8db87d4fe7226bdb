package dev.sinter.sql.api.java;

import java.io.Serializable;

/** A SQL function of 0 arguments. */
@FunctionalInterface
public interface UDF0<R> extends Serializable {
    R call() throws Exception;
}
