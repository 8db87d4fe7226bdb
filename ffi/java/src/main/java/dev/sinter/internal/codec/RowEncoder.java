package dev.sinter.internal.codec;

/** Appends an UnsafeRow. */
public interface RowEncoder {
    void write(Output out, Object value);

    default ValueEncoder nested() {
        return (out, base, at, value) -> {
            int start = out.end;
            write(out, value);
            out.point(base, at, start, out.end - start);
        };
    }
}
