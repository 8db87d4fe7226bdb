package dev.sinter.internal.codec;

import dev.sinter.sql.types.BooleanType;
import dev.sinter.sql.types.ByteType;
import dev.sinter.sql.types.DataType;
import dev.sinter.sql.types.DateType;
import dev.sinter.sql.types.FloatType;
import dev.sinter.sql.types.IntegerType;
import dev.sinter.sql.types.ShortType;
import dev.sinter.sql.types.YearMonthIntervalType;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Words in UnsafeRows. A block of rows is each row in turn, after its length. */
public final class Bytes {
    public static final int ROW_PREFIX = 4;
    private static final VarHandle INTS = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);
    private static final VarHandle LONGS = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

    private Bytes() {}
    public static int getInt(byte[] bytes, int at) { return (int) INTS.get(bytes, at); }
    static long getLong(byte[] bytes, int at) { return (long) LONGS.get(bytes, at); }
    static void putInt(byte[] bytes, int at, int value) { INTS.set(bytes, at, value); }
    static void putLong(byte[] bytes, int at, long value) { LONGS.set(bytes, at, value); }

    static boolean isSet(byte[] bytes, int bitmap, int index) {
        return (bytes[bitmap + (index >> 3)] >> (index & 7) & 1) != 0;
    }

    static int bitmapSize(int count) {
        return (count + 63) / 64 * 8;
    }

    static int padded(int length) { return length + 7 & -8; }

    public static List<Object> rows(byte[] block, RowDecoder decoder) {
        List<Object> rows = new ArrayList<>();
        for (int at = 0; at < block.length; at += ROW_PREFIX + getInt(block, at))
            rows.add(decoder.read(block, at + ROW_PREFIX));
        return rows;
    }

    /** Where the bytes start that the slot {@code at} points to. */
    static int start(byte[] bytes, int base, int at) { return base + getInt(bytes, at + 4); }

    static byte[] pointedTo(byte[] bytes, int base, int at) {
        int start = start(bytes, base, at);
        return Arrays.copyOfRange(bytes, start, start + getInt(bytes, at));
    }

    /** The width of a slot in an array. */
    static int width(DataType type) {
        if (type instanceof BooleanType || type instanceof ByteType) return 1;
        if (type instanceof ShortType) return 2;
        return type instanceof IntegerType
                        || type instanceof FloatType
                        || type instanceof DateType
                        || type instanceof YearMonthIntervalType
                ? 4
                : 8;
    }
}
