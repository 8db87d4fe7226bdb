package dev.sinter.sql.catalyst.expressions;

import dev.sinter.internal.Murmur;
import dev.sinter.sql.Row;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.Objects;

/** A row over an array, which it does not copy. */
public class GenericRow implements Row {
    private final Object[] values;

    public GenericRow(Object[] values) { this.values = values; }
    public Object[] values() { return values; }
    @Override public int length() { return values.length; }
    @Override public Object get(int i) { return values[i]; }
    @Override public String toString() { return mkString("[", ",", "]"); }

    @Override public boolean equals(Object other) {
        Object[] values = values();
        if (!(other instanceof Row row) || row.length() != values.length) return false;
        for (int i = 0; i < values.length; i++) {
            boolean isSame = values[i] instanceof BigDecimal a && row.get(i) instanceof BigDecimal b
                    ? a.compareTo(b) == 0
                    : Objects.deepEquals(values[i], row.get(i));
            if (!isSame) return false;
        }
        return true;
    }

    @Override public int hashCode() {
        int hash = "Seq".hashCode();
        for (Object value : values()) {
            Object canonical = value instanceof byte[] bytes
                    ? ByteBuffer.wrap(bytes)
                    : value instanceof BigDecimal number ? number.doubleValue() : value;
            hash = Murmur.mix(hash, Murmur.element(canonical));
        }
        return Murmur.finish(hash, length());
    }
}
