package dev.sinter.internal;

import dev.sinter.internal.codec.Bytes;
import dev.sinter.internal.codec.RowDecoder;
import java.util.Iterator;
import java.util.NoSuchElementException;

/** The rows of a running query, which are computed as they are read. Any thread may close it. */
public final class Cursor<T> implements Iterator<T>, AutoCloseable {
    private final Operation operation;
    private final Engine.Handle rows;
    private final RowDecoder decoder;
    private byte[] block = {};
    private int at;
    private volatile boolean isFinished;

    /** @param operation is closed with the cursor */
    public Cursor(Operation operation, Frame frame, RowDecoder decoder) {
        this.operation = operation;
        this.decoder = decoder;
        rows = new Engine.Handle((Long) Wire.decode((byte[]) operation.send("rows.open", frame)));
    }

    @Override public boolean hasNext() { return at < block.length || fetch(); }

    @SuppressWarnings("unchecked")
    @Override public T next() {
        if (!hasNext()) throw new NoSuchElementException("The query has no more rows.");
        int start = at + Bytes.ROW_PREFIX;
        at = start + Bytes.getInt(block, at);
        return (T) decoder.read(block, start);
    }

    @Override public void close() {
        operation.cancel();
        rows.close();
        operation.close();
    }

    private boolean fetch() {
        if (isFinished) return false;
        byte[] next = null;
        try {
            next = (byte[]) operation.send("rows.next", rows);
        } finally {
            if (next == null) close();
        }
        isFinished = next == null;
        if (isFinished) return false;
        block = next;
        at = 0;
        return true;
    }
}
