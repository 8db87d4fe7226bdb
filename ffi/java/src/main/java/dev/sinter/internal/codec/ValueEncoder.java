package dev.sinter.internal.codec;

/** Writes a value that is not null to the slot {@code at} of the row or array that starts at {@code base}. */
public interface ValueEncoder {
    void write(Output out, int base, int at, Object value);
}
