package dev.sinter.internal.codec;

/** Reads the UnsafeRow that starts at {@code start}. */
public interface RowDecoder {
    Object read(byte[] bytes, int start);

    /** For a reader that keeps all rows: values may go on referring to their blocks. */
    default RowDecoder keepingBlocks() { return this; }

    default Decoder nested() { return (bytes, base, at) -> read(bytes, Bytes.start(bytes, base, at)); }
}
