package dev.sinter.internal.rdd;

import dev.sinter.internal.Errors;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.Iterator;
import java.util.NoSuchElementException;

/** The lines of a split: those that start after its first byte, up to and including the one that starts just past its last. */
final class Lines implements Iterator<String> {
    private final InputStream in;
    private final long length;
    private final Runnable check;
    private byte[] buffer = new byte[1 << 16];
    private int start, end;
    /** How many of the split's bytes lie before the buffer. */
    private long passed;

    Lines(InputStream in, boolean startsWithin, long length, Runnable check) {
        this.in = in;
        this.length = length;
        this.check = check;
        if (startsWithin && hasNext()) next();
        else if (!startsWithin
                && hasNext()
                && end >= 3
                && buffer[0] == (byte) 0xef
                && buffer[1] == (byte) 0xbb
                && buffer[2] == (byte) 0xbf) start = 3;
    }

    @Override public boolean hasNext() { return passed + start <= length && (start < end || fill()); }

    @Override public String next() {
        if (!hasNext()) throw new NoSuchElementException();
        int size = 0;
        do {
            size = lineEnd(buffer, start + size, end) - start;
        } while (start + size == end && fill());
        String line = new String(buffer, start, size, StandardCharsets.UTF_8);
        start += size;
        if (start < end && buffer[start++] == '\r' && (start < end || fill()) && buffer[start] == '\n') start++;
        return line;
    }

    private static int lineEnd(byte[] bytes, int at, int end) {
        while (at < end && bytes[at] != '\n' && bytes[at] != '\r') at++;
        return at;
    }

    private boolean fill() {
        check.run();
        byte[] target = end - start == buffer.length ? new byte[Math.multiplyExact(2, buffer.length)] : buffer;
        System.arraycopy(buffer, start, target, 0, end - start);
        buffer = target;
        passed += start;
        end -= start;
        start = 0;
        try {
            int read = in.readNBytes(buffer, end, buffer.length - end);
            end += read;
            return read > 0;
        } catch (IOException e) {
            throw Errors.raise(e);
        }
    }
}
