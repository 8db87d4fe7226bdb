package dev.sinter.internal.codec;

/** Reads a value that is not NULL from the slot {@code at} of the row or array that starts at {@code base}. */
public interface Decoder {
    Object read(byte[] bytes, int base, int at);
}
