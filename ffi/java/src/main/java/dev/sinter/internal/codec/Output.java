package dev.sinter.internal.codec;

import java.util.Arrays;

/** A block of rows that is being written. All bytes past its end are zero. */
public final class Output {
    byte[] bytes;
    int end;

    public Output(int capacity) { bytes = new byte[capacity]; }
    public int size() { return end; }

    public void addRow(RowEncoder encoder, Object value) {
        int prefix = reserve(Bytes.ROW_PREFIX);
        encoder.write(this, value);
        Bytes.putInt(bytes, prefix, end - prefix - Bytes.ROW_PREFIX);
    }

    /** The bytes so far. The block is empty afterwards. */
    public byte[] take() {
        byte[] taken = Arrays.copyOf(bytes, end);
        Arrays.fill(bytes, 0, end, (byte) 0);
        end = 0;
        return taken;
    }

    int reserve(int length) {
        int start = end;
        end = Math.addExact(start, length);
        if (end > bytes.length) bytes = Arrays.copyOf(bytes, Math.max(end, 2 * bytes.length));
        return start;
    }

    void setNull(int bitmap, int index) { bytes[bitmap + (index >> 3)] |= (byte) (1 << (index & 7)); }

    void point(int base, int at, int start, int length) {
        Bytes.putLong(bytes, at, (long) (start - base) << 32 | length);
    }

    void append(int base, int at, byte[] value, int room) {
        int start = reserve(Bytes.padded(room));
        System.arraycopy(value, 0, bytes, start, value.length);
        point(base, at, start, value.length);
    }
}
