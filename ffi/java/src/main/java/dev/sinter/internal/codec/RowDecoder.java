package dev.sinter.internal.codec;

/** Reads the UnsafeRow that starts at {@code start}. */
public interface RowDecoder {
    Object read(byte[] bytes, int start);

    default Decoder nested() { return (bytes, base, at) -> read(bytes, Bytes.start(bytes, base, at)); }
}
