package dev.sinter.sql;

import dev.sinter.sql.types.StructType;
import java.io.Serializable;

/** Turns values of {@code T} into rows, and back. They come from {@link Encoders}. */
public interface Encoder<T> extends Serializable {
    StructType schema();
}
